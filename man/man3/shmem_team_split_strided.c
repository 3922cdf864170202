/* Lay the PEs out two to a row, and count each column. */
#include <assert.h>
#include <shmem.h>

static int one = 1, height;

int main(void)
{
    shmem_team_t row, column;
    shmem_init();
    int me = shmem_my_pe();

    if (shmem_team_split_2d(SHMEM_TEAM_WORLD, 2, NULL, 0, &row, NULL, 0,
                            &column) != 0)
        shmem_global_exit(1);
    assert(shmem_team_my_pe(row) == me % 2);
    assert(shmem_team_my_pe(column) == me / 2);

    shmem_int_sum_reduce(column, &height, &one, 1);
    assert(height == (shmem_n_pes() + 1 - me % 2) / 2);

    shmem_team_destroy(column);
    shmem_team_destroy(row);
    shmem_finalize();
    return 0;
}
