/* Programs that ask opposite things of one header. */
#include <assert.h>
#include <pshmem.h>

#if defined(OWN_FUNCTIONS)
static long my_pe(long offset)
{
    return shmem_my_pe() + offset;
}
static int num_pes;
#elif defined(VOLATILE_TOOL)
static int wrapped;
void shmem_set_lock(volatile long *lock)
{
    wrapped++;
    pshmem_set_lock(lock);
}
#elif defined(SPARE_CLOCK)
#include <shmemx.h>
#ifndef HAVE_SHMEMX_WTIME
static double shmemx_wtime(void)
{
    return 0;
}
#endif
#endif

int main(void)
{
    const enum shmem_wait_ops comparison = (enum shmem_wait_ops)SHMEM_CMP_EQ;
    static long word;

    shmem_init();
    assert(shmem_long_test(&word, comparison, 0));
    shmem_barrier_all();
#if defined(OWN_FUNCTIONS)
    assert(my_pe(5) == shmem_my_pe() + 5 && num_pes == 0);
#elif defined(VOLATILE_TOOL)
    shmem_set_lock(&word);
    shmem_clear_lock(&word);
    assert(wrapped == 1);
#elif defined(SPARE_CLOCK)
    assert(shmemx_wtime() > 0);
#else
    if (my_pe() != shmem_my_pe() || num_pes() != 2)
        globalexit(1);
#endif
    shmem_finalize();
    return 0;
}
