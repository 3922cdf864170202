/* A meeting: the synchronisation that every collective is built on. Each member may bring a few
 * bytes, which travel in the cache line of its flag and are combined on the way. These are step
 * functions on the task's `meeting` frame; test/coll/barrier.pml models them. */
#ifndef PASH_COLL_MEET_H
#define PASH_COLL_MEET_H

#include "coll/cells.h"
#include "coll/task.h"

/* Fills a member's cell by way of its transport. `data` is free once pash_transferred says so. */
void pash_cell_post(struct pash_task *task, int rank, struct pash_cell cell, const void *data,
                    size_t bytes);

/* Whether a cell of this member's is filled; `rank` is who it is waiting for. */
PASH_INLINE bool pash_cell_arrived(struct pash_task *task, struct pash_cell cell, int rank)
{
    if (pash_cell_is_filled(task->group, cell)) {
        task->events++;
        return true;
    }
    task->peer = pash_group_pe(task->group, rank);
    task->word = task->group->own_area + cell.offset;
    return false;
}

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
 * task->value. This takes as many meetings as it needs, so it uses the `innermost` frame too. */
bool pash_merge(struct pash_task *task, void *all, size_t total, const void *own, size_t own_at,
                size_t own_bytes);
bool pash_merge_on_host(struct pash_task *task, void *all, size_t total, const void *own,
                        size_t own_at, size_t own_bytes);

/* Whether `blocks` times `bytes` should travel in cells, given the setting that could forbid it. */
bool pash_travels_inline(const struct pash_group *group, enum pash_algorithm forced, size_t blocks,
                         size_t bytes);

#endif
