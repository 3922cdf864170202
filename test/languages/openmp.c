/* OpenMP threads inside a PE, each with a context. With an argument, the pool of threads exists
 * before shmem_init. */
#include "check.h"

#include <omp.h>

enum { THREADS = 4, ROUNDS = 500 };

static long total, slots[THREADS];

int main(int argc, char **argv)
{
    int provided;
    int started = 0;

    (void)argv;
    if (argc > 1) {
#pragma omp parallel num_threads(THREADS) reduction(+ : started)
        started++;
        CHECK_EQ(started, THREADS);
    }
    CHECK_EQ(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided), 0);
    CHECK_EQ(provided, SHMEM_THREAD_MULTIPLE);
    const int me = shmem_my_pe();
    const int npes = shmem_n_pes();

#pragma omp parallel num_threads(THREADS)
    {
        const int thread = omp_get_thread_num();
        shmem_ctx_t ctx;

        CHECK_EQ(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx), 0);
        for (int round = 0; round < ROUNDS; round++) {
            shmem_ctx_long_atomic_inc(ctx, &total, 0);
            shmem_long_atomic_add(&total, 2, 0);
        }
        shmem_ctx_long_p(ctx, &slots[thread], 100L * me + thread + 1, (me + 1) % npes);
        shmem_ctx_destroy(ctx);
        shmem_long_wait_until(&slots[thread], SHMEM_CMP_NE, 0);
        CHECK_EQ(slots[thread], 100 * ((me + npes - 1) % npes) + thread + 1);
    }
    shmem_barrier_all();
    CHECK_EQ(shmem_long_g(&total, 0), 3L * npes * THREADS * ROUNDS);
    printf("PE %d may use %d processors\n", me, omp_get_num_procs());
    shmem_finalize();
    return 0;
}
