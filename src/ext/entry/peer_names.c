/* Small routines that Open MPI and Cray offer. They are weak, since a portable program may bring
 * its own, and they end the job on misuse, having no result in which to report it. */
#include "api/untyped.h"

__attribute__((weak)) int shmemx_my_pe(void)
{
    return PASH_CALL(pash_api_job())->pe;
}

__attribute__((weak)) int shmemx_num_pes(void)
{
    return PASH_CALL(pash_api_job())->npes;
}

__attribute__((weak)) int shmemx_local_npes(void)
{
    return PASH_CALL(pash_api_job())->local_count;
}

/* There is one kind of heap memory, so the hint changes nothing. */
PASH_ROUTINE(void *, shmemx_malloc_with_hint, (size_t size, long hint))
{
    (void)hint;
    return PASH_CALL(pash_api_reallocate(NULL, size));
}

/* A thread needs no resources of its own, but the library must now expect several. */
__attribute__((weak)) void shmemx_thread_register(void)
{
    PASH_ENTER();
    pash_job.threads_allowed = true;
}

__attribute__((weak)) void shmemx_thread_unregister(void)
{
    PASH_ENTER();
}
