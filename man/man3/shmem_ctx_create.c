/* Wait for a small get without waiting for a large one. */
#include <assert.h>
#include <shmem.h>

static long bulk[100000] = {7};
static long urgent = 5;

int main(void)
{
    static long bulk_copy[100000];
    long urgent_copy = 0;
    shmem_ctx_t ctx;

    shmem_init();
    int next = (shmem_my_pe() + 1) % shmem_n_pes();
    if (shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx) != 0)
        shmem_global_exit(1);

    shmem_long_get_nbi(bulk_copy, bulk, 100000, next);
    shmem_ctx_long_get_nbi(ctx, &urgent_copy, &urgent, 1, next);
    shmem_ctx_quiet(ctx);
    assert(urgent_copy == 5);
    shmem_quiet();
    assert(bulk_copy[0] == 7);

    shmem_ctx_destroy(ctx);
    shmem_finalize();
    return 0;
}
