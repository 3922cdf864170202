/* Team collectives. */
#include "api/collective_arguments.h"
#include "api/teams.h"
#include "api/untyped.h"

PASH_INLINE int run(shmem_team_t handle, struct pash_collective *call)
{
    PASH_SCOPE();
    struct pash_team *team = pash_checked_team(handle);
    if (call->kind != PASH_SYNC && call->kind != PASH_BARRIER)
        (void)pash_check_collective(call, &team->group, false);
    pash_collective_run(pash_team_idle_group(team), call);
    pash_allow_cancel();
    return 0;
}

/* With no arguments to check, these are never written. */
static struct pash_collective barrier_call = {.kind = PASH_BARRIER};
static struct pash_collective sync_call = {.kind = PASH_SYNC};

void pash_api_barrier_all(void)
{
    (void)run(SHMEM_TEAM_WORLD, &barrier_call);
}

PASH_ROUTINE(void, shmem_barrier_all, (void))
{
    PASH_CALL(run(SHMEM_TEAM_WORLD, &barrier_call));
}

PASH_ROUTINE(void, shmem_sync_all, (void))
{
    PASH_CALL(run(SHMEM_TEAM_WORLD, &sync_call));
}

PASH_ROUTINE(int, shmem_team_sync, (shmem_team_t team))
{
    return PASH_CALL(run(team, &sync_call));
}

static __attribute__((noinline)) int move(shmem_team_t team, void *dest, const void *source,
                                          size_t nelems, size_t size,
                                          enum pash_collective_kind kind, int root)
{
    struct pash_collective call = pash_describe(kind, dest, source, nelems, size);
    call.root = root;
    return run(team, &call);
}

static __attribute__((noinline)) int alltoalls(shmem_team_t team, void *dest, const void *source,
                                               ptrdiff_t dst, ptrdiff_t sst, size_t nelems,
                                               size_t size)
{
    struct pash_collective call = pash_describe(PASH_ALLTOALL, dest, source, nelems, size);
    pash_describe_strides(&call, dst, sst);
    return run(team, &call);
}

#define DEFINE_UNROOTED(name, kind, type, size)                                                  \
    PASH_ROUTINE(int, name, (shmem_team_t team, type * dest, const type *source, size_t nelems)) \
    {                                                                                            \
        return PASH_CALL(move(team, dest, source, nelems, size, kind, 0));                       \
    }

#define DEFINE_MOVES(prefix, suffix, type, size)                                                   \
    DEFINE_UNROOTED(prefix##alltoall##suffix, PASH_ALLTOALL, type, size)                           \
    DEFINE_UNROOTED(prefix##collect##suffix, PASH_COLLECT, type, size)                             \
    DEFINE_UNROOTED(prefix##fcollect##suffix, PASH_FCOLLECT, type, size)                           \
    PASH_ROUTINE(int, prefix##broadcast##suffix,                                                   \
                 (shmem_team_t team, type * dest, const type *source, size_t nelems, int PE_root)) \
    {                                                                                              \
        return PASH_CALL(move(team, dest, source, nelems, size, PASH_BROADCAST, PE_root));         \
    }                                                                                              \
    PASH_ROUTINE(int, prefix##alltoalls##suffix,                                                   \
                 (shmem_team_t team, type * dest, const type *source, ptrdiff_t dst,               \
                  ptrdiff_t sst, size_t nelems))                                                   \
    {                                                                                              \
        return PASH_CALL(alltoalls(team, dest, source, dst, sst, nelems, size));                   \
    }

#define DEFINE_TYPED_MOVES(name, type) DEFINE_MOVES(shmem_##name##_, , type, sizeof(type))
PASH_RMA_TYPES(DEFINE_TYPED_MOVES)
DEFINE_MOVES(shmem_, mem, void, 1)

static __attribute__((noinline)) int reduce(shmem_team_t team, void *dest, const void *source,
                                            size_t count, enum pash_element element,
                                            enum pash_operator operation,
                                            enum pash_collective_kind kind)
{
    struct pash_collective call =
        pash_describe_reduction(kind, dest, source, count, element, operation);
    return run(team, &call);
}

#define DEFINE_REDUCTION(name, type, operation, kind)                                           \
    PASH_ROUTINE(int, name, (shmem_team_t team, type * dest, const type *source, size_t count)) \
    {                                                                                           \
        return PASH_CALL(                                                                       \
            reduce(team, dest, source, count, PASH_ELEMENT_OF(type), operation, kind));         \
    }

#define DEFINE_BITWISE(name, type)                                           \
    DEFINE_REDUCTION(shmem_##name##_and_reduce, type, PASH_AND, PASH_REDUCE) \
    DEFINE_REDUCTION(shmem_##name##_or_reduce, type, PASH_OR, PASH_REDUCE)   \
    DEFINE_REDUCTION(shmem_##name##_xor_reduce, type, PASH_XOR, PASH_REDUCE)
PASH_REDUCE_BITWISE_TYPES(DEFINE_BITWISE)
PASH_AMO_LEGACY_TYPES(DEFINE_BITWISE)

#define DEFINE_ORDERED(name, type)                                           \
    DEFINE_REDUCTION(shmem_##name##_max_reduce, type, PASH_MAX, PASH_REDUCE) \
    DEFINE_REDUCTION(shmem_##name##_min_reduce, type, PASH_MIN, PASH_REDUCE)
PASH_RMA_TYPES(DEFINE_ORDERED)

#define DEFINE_ARITHMETIC(name, type)                                          \
    DEFINE_REDUCTION(shmem_##name##_sum_reduce, type, PASH_SUM, PASH_REDUCE)   \
    DEFINE_REDUCTION(shmem_##name##_prod_reduce, type, PASH_PROD, PASH_REDUCE) \
    DEFINE_REDUCTION(shmem_##name##_sum_inscan, type, PASH_SUM, PASH_INSCAN)   \
    DEFINE_REDUCTION(shmem_##name##_sum_exscan, type, PASH_SUM, PASH_EXSCAN)
PASH_REDUCE_ARITHMETIC_TYPES(DEFINE_ARITHMETIC)
