/* Operations on a neighbour's memory that is not mapped here: static data that could not be moved,
 * or a buffer of the user's. The origin copies one at a time into the target's mailbox, and the
 * target applies it. */
#ifndef PASH_CORE_RELAY_H
#define PASH_CORE_RELAY_H

#include "transports/operation.h"
#include "util/compiler.h"

struct pash_mailbox {
    _Alignas(PASH_CACHE_LINE) _Atomic uint32_t state;
    bool asks_for_file; /* rather than for `op` */
    int error;
    union {
        struct pash_op op;
        struct {
            uint64_t listener;
            int file;
        };
    };
    _Alignas(PASH_CACHE_LINE) char data[64 * PASH_KIB];
};

/* Returns when `op` is complete, but for its signal: with 0, or ESTALE if the target has destroyed
 * the space. The caller keeps a region from being released meanwhile. */
int pash_relay(const struct pash_op *op);

/* Has a neighbour call pash_shared_file_give, and returns its result. */
int pash_relay_ask_for_file(int pe, int file, uint64_t listener);

/* Applies what is in this PE's mailbox, if anything. Any thread may call it. */
void pash_relay_serve(void);

#endif
