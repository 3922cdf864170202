/* A fold combines the members' sources where they lie, in rank order. */
#ifndef PASH_COLL_FOLD_H
#define PASH_COLL_FOLD_H

#include "coll/task.h"

enum pash_fold_scope {
    PASH_FOLD_GROUP,  /* each member does a part, for wherever the call wants the results */
    PASH_FOLD_HOST,   /* the same over this host's members, for their leader's dest */
    PASH_FOLD_STRIPE, /* this member does its stripe over the host, for its own dest */
};

/* A step function on the `inner` frame. All whom it reads must have entered the collective. */
bool pash_fold(struct pash_task *task, enum pash_fold_scope scope);

/* A long vector is cut into stripes, each reduced by itself: stripe i belongs to every host's
 * member i, so that the members share the network's work too. */
struct pash_span {
    size_t at;
    size_t bytes;
};
int pash_stripe_count(const struct pash_task *task);
struct pash_span pash_stripe_of(const struct pash_task *task, int local_rank);

#endif
