/* Each PE's OpenMP threads use the library at once, and say how many CPUs they have between them.
 */
#include "check.h"

#include <omp.h>

static long total;

int main(void)
{
    int provided = 0;
    int threads = 0;

    CHECK_EQ(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided), 0);
#pragma omp parallel reduction(+ : threads)
    {
        threads++;
        for (int i = 0; i < 1000; i++)
            shmem_long_atomic_inc(&total, 0);
    }
    shmem_barrier_all();
    CHECK_EQ(shmem_long_g(&total, 0), 1000L * threads * shmem_n_pes());
    printf("%d threads on %d CPUs\n", threads, omp_get_num_procs());
    shmem_finalize();
    return 0;
}
