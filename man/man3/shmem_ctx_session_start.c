/* Send many small updates as one batch. */
#include <assert.h>
#include <shmem.h>

static long tally[1000];

int main(void)
{
    shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;
    shmem_ctx_session_config_t config = {.total_ops = 1000};

    shmem_init();
    int next = (shmem_my_pe() + 1) % shmem_n_pes();

    shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, &config,
                            SHMEM_CTX_SESSION_TOTAL_OPS);
    for (int i = 0; i < 1000; i++)
        shmem_ctx_long_atomic_add(ctx, &tally[i], i, next);
    shmem_ctx_session_stop(ctx);

    shmem_barrier_all(); /* this completes them, not the stop */
    assert(tally[999] == 999);
    shmem_finalize();
    return 0;
}
