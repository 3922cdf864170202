/* Have a put land straight in an array from calloc. */
#include <assert.h>
#include <shmemx.h>
#include <stdlib.h>

int main(void)
{
    shmemx_space_h space;
    shmem_init();
    long *array = calloc(1000, sizeof *array);
    shmemx_space_config_t config = {
        .kind = SHMEMX_SPACE_USER,
        .size = 1000 * sizeof *array,
        .base = array,
    };

    if (!array ||
        shmemx_space_create(SHMEM_TEAM_WORLD, &config, &space) != 0)
        shmem_global_exit(1);
    long *symmetric = shmemx_space_malloc(space, config.size);
    assert(symmetric == array);

    shmem_long_p(&symmetric[500], 7,
                 (shmem_my_pe() + 1) % shmem_n_pes());
    shmem_barrier_all();

    int error = shmemx_space_destroy(space);
    assert(error == 0 && array[500] == 7);
    free(array);
    shmem_finalize();
    return 0;
}
