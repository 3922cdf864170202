/* One call of a collective, as the API describes it. */
#ifndef PASH_COLL_COLLECTIVE_H
#define PASH_COLL_COLLECTIVE_H

#include "coll/kernels.h"
#include "transports/operation.h"

struct pash_group;

enum pash_collective_kind {
    PASH_SYNC,
    PASH_BARRIER, /* quiets the default context first */
    PASH_BROADCAST,
    PASH_COLLECT,
    PASH_FCOLLECT,
    PASH_ALLTOALL, /* strided too */
    PASH_GATHER,
    PASH_SCATTER,
    PASH_REDUCE,
    PASH_REDUCE_ROOT,
    PASH_REDUCE_SCATTER,
    PASH_INSCAN,
    PASH_EXSCAN,
    PASH_COLLECTIVE_KINDS
};

struct pash_buffer {
    char *local;
    struct pash_address address;
};

struct pash_collective {
    enum pash_collective_kind kind;
    int root;
    bool spares_root; /* a broadcast that leaves the root's dest alone */
    struct pash_buffer dest;
    struct pash_buffer source;
    size_t count;          /* the routine's nelems or nreduce */
    size_t size;           /* of an element */
    ptrdiff_t dest_stride; /* in elements; 0 but for alltoalls */
    ptrdiff_t source_stride;
    pash_kernel *kernel;
    enum pash_element element; /* these two only describe the kernel */
    enum pash_operator operation;
};

/* Runs it to the end. The arguments have been checked, but for a collect's dest, whose length only
 * the collective itself finds out. */
void pash_collective_run(struct pash_group *group, const struct pash_collective *call);

/* A sync that does not quiet, in two halves. Private work between them may overlap the wait; the
 * other members may already have left by then. */
void pash_group_arrive(struct pash_group *group);
void pash_group_await(struct pash_group *group);

/* The same, finding the maximum of each value over the group. There is at least one, and they fit
 * its payload. `greatest` may be `values`. */
void pash_group_propose(struct pash_group *group, const uint64_t *values, size_t count);
void pash_group_agree(struct pash_group *group, const uint64_t *values, size_t count,
                      uint64_t *greatest);

/* Gives every member the `bytes` of each, by rank, in private memory. */
void pash_group_share(struct pash_group *group, void *all, const void *own, size_t bytes);

#endif
