/* Zeroed library memory that serves in place of the program's pSync arrays. A table on PE 0 gives
 * each array the same one on every PE. */
#ifndef PASH_COLL_STAND_INS_H
#define PASH_COLL_STAND_INS_H

#include "coll/active_set.h"

/* Set at start-up, but for the keys. */
struct pash_stand_ins {
    size_t count; /* a power of two */
    struct pash_address table;
    _Atomic uint64_t *keys; /* what this PE has learnt of that table */
};

/* At the same point of every PE's start-up. */
void pash_stand_ins_start(struct pash_stand_ins *stand_ins, size_t count);
/* SIZE_MAX if too many are taken. */
size_t pash_stand_in_find(const struct pash_stand_ins *stand_ins, struct pash_address array);

/* Collectives leave its first cache line alone. */
static inline struct pash_address pash_stand_in_at(const struct pash_stand_ins *stand_ins,
                                                   size_t index)
{
    return (struct pash_address){stand_ins->table.segment, stand_ins->table.offset +
                                                               stand_ins->count * sizeof(uint64_t) +
                                                               index * PASH_PSYNC_BYTES};
}

#endif
