/* What the file of each family of collectives offers: the choice of its algorithm for a call of
 * `bytes`, which must be the same on every member. */
#ifndef PASH_COLL_CHOOSERS_H
#define PASH_COLL_CHOOSERS_H

#include "coll/task.h"

typedef pash_step *pash_chooser(const struct pash_group *group, const struct pash_collective *call,
                                size_t bytes);
pash_chooser pash_choose_broadcast, pash_choose_collect, pash_choose_alltoall, pash_choose_gather,
    pash_choose_reduce;

#endif
