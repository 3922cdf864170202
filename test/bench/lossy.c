/* Linked into standard.c by suite.sh: a library that loses one atomic add must be caught. */
#include <pshmem.h>
#include <shmem.h>

void shmem_long_atomic_add(long *dest, long value, int pe)
{
    static long calls;
    if (++calls != 2)
        pshmem_long_atomic_add(dest, value, pe);
}
