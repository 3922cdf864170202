/* Giving everybody everybody's block, in a number of steps that is logarithmic in the hosts. */
#ifndef PASH_COLL_SHARE_H
#define PASH_COLL_SHARE_H

#include "coll/task.h"

/* Gives every member the `bytes` of each, by rank, in private memory. With `all` NULL, what fits
 * one payload is left in task->value. A step function on the `inner` frame and those within it. */
bool pash_share(struct pash_task *task, void *all, const void *own, size_t bytes);

/* A block for each member, by rank. */
struct pash_blocks {
    char *start;
    size_t bytes;          /* of each, if there are no offsets */
    const size_t *offsets; /* of each, and the total; or NULL */
};

/* For leaders, who each have their own host's blocks and get the rest. A step function on the
 * `innermost` frame, which makes a series of exchanges. */
bool pash_share_among_leaders(struct pash_task *task, const struct pash_blocks *blocks);

#endif
