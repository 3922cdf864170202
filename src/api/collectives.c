/* Team collectives that synchronise or move data. */
#include "api/collectives.h"

#include "api/teams.h"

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

int pash_team_collective(shmem_team_t team, struct pash_collective *call)
{
    return run(team, call);
}

struct pash_collective pash_barrier_call = {.kind = PASH_BARRIER};
struct pash_collective pash_sync_call = {.kind = PASH_SYNC};

PASH_ROUTINE(void, shmem_barrier_all, (void))
{
    PASH_CALL(run(SHMEM_TEAM_WORLD, &pash_barrier_call));
}

PASH_ROUTINE(void, shmem_sync_all, (void))
{
    PASH_CALL(run(SHMEM_TEAM_WORLD, &pash_sync_call));
}

PASH_ROUTINE(int, shmem_team_sync, (shmem_team_t team))
{
    return PASH_CALL(run(team, &pash_sync_call));
}

static __attribute__((noinline)) int move(shmem_team_t team, void *dest, const void *source,
                                          size_t nelems, size_t size,
                                          enum pash_collective_kind kind, int root)
{
    struct pash_collective call = pash_describe(kind, dest, source, nelems, size);
    call.root = root;
    return pash_team_collective(team, &call);
}

static __attribute__((noinline)) int alltoalls(shmem_team_t team, void *dest, const void *source,
                                               ptrdiff_t dst, ptrdiff_t sst, size_t nelems,
                                               size_t size)
{
    struct pash_collective call = pash_describe(PASH_ALLTOALL, dest, source, nelems, size);
    pash_describe_strides(&call, dst, sst);
    return pash_team_collective(team, &call);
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
