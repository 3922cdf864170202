/* The parts of a large reduction, as step functions on the task's `inner` frame. */
#ifndef PASH_COLL_FOLD_H
#define PASH_COLL_FOLD_H

#include "coll/task.h"

/* Each member takes a share of the vector, combines every member's source over it in rank order,
 * and writes the results wherever the call wants them. All must have entered the collective. */
bool pash_fold_group(struct pash_task *task);

/* The same over this host's members, into their leader's dest. */
bool pash_fold_host(struct pash_task *task);

/* For leaders: replace each one's dest by the reduction of all of them. */
bool pash_reduce_by_doubling(struct pash_task *task);
bool pash_reduce_by_ring(struct pash_task *task);

#endif
