/* A buffer is freed when its last user lets go of it. */
#include <assert.h>
#include <shmemx.h>
#include <stdlib.h>

static void give_back(void *base, void *freed)
{
    free(base);
    *(int *)freed = 1;
}

int main(void)
{
    shmemx_region_h region;
    int freed = 0;
    shmem_init();

    void *buffer = malloc(4096);
    if (shmemx_region_register(buffer, 4096, give_back, &freed,
                               &region) != 0 ||
        shmemx_region_retain(region) != 0)
        shmem_global_exit(1);

    int error = shmemx_region_release(region);
    assert(error == 0 && !freed);
    error = shmemx_region_release(region);
    assert(error == 0 && freed);

    shmem_finalize();
    return 0;
}
