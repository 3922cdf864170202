/* Receive into managed memory, then send it toward GPU 0. */
#include <assert.h>
#include <shmemx.h>
#include <stdio.h>

int main(void)
{
    shmemx_space_config_t config = {
        .kind = SHMEMX_SPACE_CUDA_MANAGED,
        .size = 1 << 20,
        .device = 0,
    };
    shmemx_space_h space;
    shmem_init();

    int error = shmemx_space_create(SHMEM_TEAM_WORLD, &config, &space);
    if (error == SHMEMX_ERR_NO_DEVICE) {
        puts("no GPU here");
        shmem_finalize();
        return 0;
    }
    assert(error == 0);

    int *data = shmemx_space_malloc(space, config.size);
    assert(data);
    shmem_int_p(data, 7, (shmem_my_pe() + 1) % shmem_n_pes());
    shmem_barrier_all();
    assert(*data == 7);
    error = shmemx_prefetch(data, config.size, 0, NULL);
    assert(error == 0);

    error = shmemx_space_destroy(space);
    shmem_finalize();
    return error != 0;
}
