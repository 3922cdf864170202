/* What a tool shares with its like on other PEs. */
#ifndef PASH_DIAG_REMOTE_H
#define PASH_DIAG_REMOTE_H

#include "core/ops/route.h"

/* Zeroed memory, or the end of the job. At the start event, every PE gets the same address. */
struct pash_address pash_remote_reserve(size_t bytes);

#define PASH_FIELD_AT(address, type, field) pash_address_add(address, offsetof(type, field))

/* Gets from a PE, and waits. */
void pash_remote_read(int pe, void *dest, struct pash_address source, size_t bytes);
/* Waits until a word of a PE's has reached `value`. */
void pash_remote_await(int pe, struct pash_address word, uint64_t value);

#endif
