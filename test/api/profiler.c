/* A profiling tool as the standard describes one. */
#include <pshmem.h>
#include <stdio.h>

static int is_on = 1, puts_seen, barriers, quiets, mallocs;

void shmem_pcontrol(int level, ...)
{
    is_on = level != 0;
    pshmem_pcontrol(level);
}

void shmem_long_p(long *dest, long value, int pe)
{
    puts_seen += is_on;
    pshmem_long_p(dest, value, pe);
}

void shmem_barrier_all(void)
{
    barriers += is_on;
    pshmem_barrier_all();
}

void shmem_quiet(void)
{
    quiets += is_on;
    pshmem_quiet();
}

void *shmem_malloc(size_t size)
{
    mallocs += is_on;
    return pshmem_malloc(size);
}

void shmem_finalize(void)
{
    pshmem_finalize();
    printf("%d puts, %d barriers, %d quiets, %d mallocs\n", puts_seen, barriers, quiets, mallocs);
}
