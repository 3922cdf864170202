/* The parts of a large reduction, as step functions on the task's `inner` frame. */
#ifndef PASH_COLL_FOLD_H
#define PASH_COLL_FOLD_H

#include "coll/task.h"

/* Each member takes a share of the vector, combines every member's source over it in rank order,
 * and writes the results wherever the call wants them. All must have entered the collective. */
bool pash_fold_group(struct pash_task *task);

/* The same over this host's members, into their leader's dest. */
bool pash_fold_host(struct pash_task *task);

/* A long vector is cut into lanes, each reduced by itself: lane i belongs to every host's
 * member i, so that the members share the network's work too. */
struct pash_vector_lane {
    size_t at;
    size_t bytes;
};
int pash_lane_count(const struct pash_task *task);
struct pash_vector_lane pash_lane_of(const struct pash_task *task, int local_rank);

/* Reduces this member's lane over the host, into its own dest. */
bool pash_fold_lane(struct pash_task *task);

/* For leaders, or a lane's owners: replace each one's dest by the reduction of all of them. */
bool pash_reduce_by_doubling(struct pash_task *task);
bool pash_reduce_by_ring(struct pash_task *task);

#endif
