/* Stop a search as soon as any PE has the answer. */
#include <shmem.h>
#include <stdio.h>

int main(void)
{
    const long number = 1009L * 2003;
    shmem_init();
    int npes = shmem_n_pes();

    for (long d = 2 + shmem_my_pe(); d * d <= number; d += npes)
        if (number % d == 0) {
            printf("%ld = %ld * %ld\n", number, d, number / d);
            shmem_global_exit(0);
        }

    shmem_finalize(); /* returns only if no PE found a factor */
    return 1;
}
