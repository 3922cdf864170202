/* Small routines that Open MPI and Cray offer. They are weak, since a portable program may bring
 * its own, and they end the job on misuse, having no result in which to report it. */
#include "api/untyped.h"

/* oshcc links a program to these if it calls the short names undeclared. Exported under those
 * names, they would capture the variables of a library that is loaded later. */
#define SHORT_NAME(result, name, parameters)                      \
    __attribute__((visibility("default")))                        \
    result pash_short_##name parameters __asm__("__wrap_" #name); \
    result pash_short_##name parameters

SHORT_NAME(int, my_pe, (void))
{
    return pshmem_my_pe();
}

SHORT_NAME(int, num_pes, (void))
{
    return pshmem_n_pes();
}

SHORT_NAME(void, globalexit, (int status))
{
    pshmem_global_exit(status);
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
