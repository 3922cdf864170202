/* What every collective routine goes through. A caller names the routine (PASH_CALL) and fills in
 * a description, giving only `local` of each buffer. */
#ifndef PASH_API_COLLECTIVES_H
#define PASH_API_COLLECTIVES_H

#include "api/entry.h"
#include "coll/algorithms.h"
#include "coll/collective.h"
#include "coll/group.h"

/* Field by field: an initialiser this large becomes a string instruction, which takes as long to
 * start as a small reduction does to run. */
PASH_INLINE struct pash_collective pash_describe(enum pash_collective_kind kind, void *dest,
                                                 const void *source, size_t count, size_t size)
{
    struct pash_collective call;
    call.kind = kind;
    call.root = 0;
    call.spares_root = false;
    call.dest = (struct pash_buffer){.local = dest};
    call.source = (struct pash_buffer){.local = (void *)source};
    call.count = count;
    call.size = size;
    call.dest_stride = call.source_stride = 0;
    call.kernel = NULL;
    call.element = PASH_ELEMENTS;
    call.operation = PASH_OPERATORS;
    return call;
}

PASH_INLINE struct pash_collective pash_describe_reduction(enum pash_collective_kind kind,
                                                           void *dest, const void *source,
                                                           size_t count, enum pash_element element,
                                                           enum pash_operator operation)
{
    struct pash_collective call =
        pash_describe(kind, dest, source, count, pash_element_size(element));
    call.kernel = pash_kernel_for(element, operation);
    call.element = element;
    call.operation = operation;
    return call;
}

/* Calls with no arguments, which are never written. */
extern PASH_HIDDEN struct pash_collective pash_barrier_call, pash_sync_call;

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
