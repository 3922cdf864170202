/* A meeting: the synchronisation that every collective is built on. Each member may bring a few
 * bytes, which travel in the cache line of its flag and are combined on the way. These are step
 * functions on the task's `meeting` frame; test/coll/barrier.pml models them. */
#ifndef PASH_COLL_MEET_H
#define PASH_COLL_MEET_H

#include "coll/task.h"

/* Of the whole group. */
bool pash_meet(struct pash_task *task);

/* Of this host's members alone. */
bool pash_meet_on_host(struct pash_task *task);

/* Leaves the same bits in every member's task->value. `bytes` is from 1 to the group's payload, and
 * `own` stays put meanwhile. */
bool pash_meet_combining(struct pash_task *task, const void *own, size_t bytes,
                         pash_kernel *kernel);

/* For data that is moved rather than combined: each member zeroes task->offer and fills in its own
 * part, and all parts arrive in task->value. */
bool pash_meet_merging(struct pash_task *task, size_t bytes);

/* Offers the part of [own_at, own_at + own_bytes) that lies in [at, at + bytes). */
void pash_offer_part(struct pash_task *task, size_t at, size_t bytes, const void *own,
                     size_t own_at, size_t own_bytes);

/* A step function on the `inner` frame: gives every member the `bytes` of each, by rank, in as
 * many meetings as that takes. */
bool pash_share(struct pash_task *task, void *all, const void *own, size_t bytes);

#endif
