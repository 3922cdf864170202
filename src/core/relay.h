/* Operations on a neighbour's memory that is not mapped here, such as static data that could not be
 * moved. The origin copies one at a time into the target's mailbox, and the target applies it. */
#ifndef PASH_CORE_RELAY_H
#define PASH_CORE_RELAY_H

#include "transports/operation.h"
#include "util/compiler.h"

struct pash_mailbox {
    _Alignas(PASH_CACHE_LINE) _Atomic uint32_t state;
    struct pash_op op;
    _Alignas(PASH_CACHE_LINE) char data[64 * PASH_KIB];
};

/* Returns when `op` is complete, but for its signal. */
void pash_relay(const struct pash_op *op);

/* Applies what is in this PE's mailbox, if anything. Any thread may call it. */
void pash_relay_serve(void);

#endif
