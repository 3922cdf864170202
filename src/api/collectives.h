/* What every collective routine goes through. A caller names the routine (PASH_CALL) and fills in
 * a description, giving only `local` of each buffer. */
#ifndef PASH_API_COLLECTIVES_H
#define PASH_API_COLLECTIVES_H

#include "api/entry.h"
#include "coll/algorithms.h"
#include "coll/collective.h"
#include "coll/group.h"

static inline struct pash_collective pash_describe(enum pash_collective_kind kind, void *dest,
                                                   const void *source, size_t count, size_t size)
{
    return (struct pash_collective){.kind = kind,
                                    .dest.local = dest,
                                    .source.local = (void *)source,
                                    .count = count,
                                    .size = size};
}

static inline struct pash_collective
pash_describe_reduction(enum pash_collective_kind kind, void *dest, const void *source,
                        size_t count, enum pash_element element, enum pash_operator operation)
{
    struct pash_collective call =
        pash_describe(kind, dest, source, count, pash_element_size(element));
    call.kernel = pash_kernel_for(element, operation);
    call.element = element;
    call.operation = operation;
    return call;
}

/* For alltoalls; ends the job if a stride is below 1. */
void pash_describe_strides(struct pash_collective *call, ptrdiff_t dst, ptrdiff_t sst);

/* Checks the root, counts and buffers, and finds the buffers' addresses. A fault ends the job,
 * unless the call is `fallible`: it then gives a SHMEMX_ERR_* code. */
int pash_check_collective(struct pash_collective *call, const struct pash_group *group,
                          bool fallible);

struct pash_address pash_checked_psync(long *psync, const struct pash_pe_set *members);

/* These check the call and run it. */
int pash_team_collective(shmem_team_t team, struct pash_collective *call);

struct pash_active_set_arguments {
    int start;
    int log_stride;
    int size;
    long *psync;
};
void pash_active_set_collective(const struct pash_active_set_arguments *set,
                                struct pash_collective *call);

#endif
