#include "api/active_sets.h"

#include "coll/active_set.h"

static struct pash_pe_set checked_members(const struct pash_active_set_arguments *set)
{
    /* A set of one has no use for its stride. */
    const int log_stride = set->size == 1 && set->log_stride > 0 ? 0 : set->log_stride;
    if (set->start < 0 || log_stride < 0 || log_stride > 30 || set->size < 1 ||
        set->start + ((int64_t)(set->size - 1) << log_stride) >= pash_job.npes)
        pash_fatal("the active set (PE_start %d, logPE_stride %d, PE_size %d) is out of range; its "
                   "PEs must be among 0 to %d",
                   set->start, set->log_stride, set->size, pash_job.npes - 1);
    const int distance = pash_job.pe - set->start;
    if (distance < 0 || distance >> log_stride >= set->size || distance & ((1 << log_stride) - 1))
        pash_fatal("this PE is not in the active set (PE_start %d, logPE_stride %d, PE_size %d); "
                   "only its members may call",
                   set->start, set->log_stride, set->size);
    return (struct pash_pe_set){set->start, 1 << log_stride, set->size, NULL};
}

void pash_active_set_collective(const struct pash_active_set_arguments *set,
                                struct pash_collective *call)
{
    PASH_SCOPE();
    const struct pash_pe_set members = checked_members(set);
    const struct pash_address psync = pash_checked_psync(set->psync, &members);
    struct pash_group *group = pash_active_set(&members, &psync);
    (void)pash_check_collective(call, group, false);
    pash_collective_run(group, call);
    pash_allow_cancel();
}

#define SET_PARAMETERS int PE_start, int logPE_stride, int PE_size
#define SET (&(struct pash_active_set_arguments){PE_start, logPE_stride, PE_size, pSync})

PASH_ROUTINE(void, shmem_barrier, (SET_PARAMETERS, long *pSync))
{
    static struct pash_collective call = {.kind = PASH_BARRIER}; /* never written */
    PASH_CALL(pash_active_set_collective(SET, &call));
}

#undef shmem_sync /* the C11 generic */
PASH_ROUTINE(void, shmem_sync, (SET_PARAMETERS, long *pSync))
{
    static struct pash_collective call = {.kind = PASH_SYNC}; /* never written */
    PASH_CALL(pash_active_set_collective(SET, &call));
}

#define DEFINE_UNROOTED(name, kind, size)                                                      \
    PASH_ROUTINE(void, name,                                                                   \
                 (void *dest, const void *source, size_t nelems, SET_PARAMETERS, long *pSync)) \
    {                                                                                          \
        struct pash_collective call = pash_describe(kind, dest, source, nelems, size);         \
        PASH_CALL(pash_active_set_collective(SET, &call));                                     \
    }

#define DEFINE_MOVES(bits, size)                                                                   \
    DEFINE_UNROOTED(shmem_alltoall##bits, PASH_ALLTOALL, size)                                     \
    DEFINE_UNROOTED(shmem_collect##bits, PASH_COLLECT, size)                                       \
    DEFINE_UNROOTED(shmem_fcollect##bits, PASH_FCOLLECT, size)                                     \
    PASH_ROUTINE(                                                                                  \
        void, shmem_broadcast##bits,                                                               \
        (void *dest, const void *source, size_t nelems, int PE_root, SET_PARAMETERS, long *pSync)) \
    {                                                                                              \
        struct pash_collective call = pash_describe(PASH_BROADCAST, dest, source, nelems, size);   \
        call.root = PE_root;                                                                       \
        call.spares_root = true;                                                                   \
        PASH_CALL(pash_active_set_collective(SET, &call));                                         \
    }                                                                                              \
    PASH_ROUTINE(void, shmem_alltoalls##bits,                                                      \
                 (void *dest, const void *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems,     \
                  SET_PARAMETERS, long *pSync))                                                    \
    {                                                                                              \
        struct pash_collective call = pash_describe(PASH_ALLTOALL, dest, source, nelems, size);    \
        PASH_CALL(pash_describe_strides(&call, dst, sst));                                         \
        pash_active_set_collective(SET, &call);                                                    \
    }
PASH_COLLECTIVE_SIZES(DEFINE_MOVES)

static __attribute__((noinline)) void to_all(void *dest, const void *source, int nreduce,
                                             const struct pash_active_set_arguments *set,
                                             enum pash_element element,
                                             enum pash_operator operation)
{
    if (nreduce < 0)
        pash_fatal("nreduce is %d; it must not be negative", nreduce);
    struct pash_collective call =
        pash_describe_reduction(PASH_REDUCE, dest, source, (size_t)nreduce, element, operation);
    pash_active_set_collective(set, &call);
}

#define DEFINE_TO_ALL(name, type, operation)                                                     \
    PASH_ROUTINE(                                                                                \
        void, name,                                                                              \
        (type * dest, const type *source, int nreduce, SET_PARAMETERS, type *pWrk, long *pSync)) \
    {                                                                                            \
        (void)pWrk;                                                                              \
        PASH_CALL(to_all(dest, source, nreduce, SET, PASH_ELEMENT_OF(type), operation));         \
    }

#define DEFINE_BITWISE(name, type)                           \
    DEFINE_TO_ALL(shmem_##name##_and_to_all, type, PASH_AND) \
    DEFINE_TO_ALL(shmem_##name##_or_to_all, type, PASH_OR)   \
    DEFINE_TO_ALL(shmem_##name##_xor_to_all, type, PASH_XOR)
PASH_LEGACY_INTEGER_TYPES(DEFINE_BITWISE)

#define DEFINE_ORDERED(name, type)                           \
    DEFINE_TO_ALL(shmem_##name##_max_to_all, type, PASH_MAX) \
    DEFINE_TO_ALL(shmem_##name##_min_to_all, type, PASH_MIN)
PASH_LEGACY_ORDERED_TYPES(DEFINE_ORDERED)

#define DEFINE_ARITHMETIC(name, type)                        \
    DEFINE_TO_ALL(shmem_##name##_sum_to_all, type, PASH_SUM) \
    DEFINE_TO_ALL(shmem_##name##_prod_to_all, type, PASH_PROD)
PASH_LEGACY_ARITHMETIC_TYPES(DEFINE_ARITHMETIC)
