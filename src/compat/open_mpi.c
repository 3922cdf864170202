/* The entries that are not generated. */
#include "compat/open_mpi.h"

shmem_ctx_t oshmem_ctx_default = SHMEM_CTX_DEFAULT;
shmem_team_t oshmem_team_world = SHMEM_TEAM_WORLD;
shmem_team_t oshmem_team_shared = SHMEM_TEAM_SHARED;

__attribute__((constructor)) static void announce(void)
{
    pashmina_foreign_enable();
}

static void tell_version(int *major, int *minor)
{
    *major = 1;
    *minor = 4;
}

/* As both versions' headers say, with which programs compare it. */
#define VERSION(name) \
    PASH_TRANSLATED(void, name, (int *major, int *minor), tell_version(major, minor))
VERSION(shmem_info_get_version)
VERSION(pshmem_info_get_version)

PASH_REFUSED(shmemx_alltoall_global_nb)

/* Open MPI's internals, which no header declares. */
PASH_REFUSED(shmem_ds_reset)
PASH_REFUSED(shmem_lock_init)
PASH_REFUSED(shmem_lock_finalize)
int shmem_api_logger_output = -1;
long shmem_internal_mutex_alloc[16];
