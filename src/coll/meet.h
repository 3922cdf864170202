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

/* For data that is moved rather than combined. Each member brings the part of `total` bytes that
 * starts at `own_at`, and gets them all in `all`. With `all` NULL, what fits one payload is left in
 * task->value. This takes as many meetings as it needs, so it uses the `inner` frame too. */
bool pash_merge(struct pash_task *task, void *all, size_t total, const void *own, size_t own_at,
                size_t own_bytes);

/* A merge of the `bytes` of each member, by rank. */
bool pash_share(struct pash_task *task, void *all, const void *own, size_t bytes);

/* Whether `blocks` times `bytes` should travel in cells, given the setting that could forbid it. */
bool pash_travels_inline(const struct pash_group *group, enum pash_algorithm forced, size_t blocks,
                         size_t bytes);

#endif
