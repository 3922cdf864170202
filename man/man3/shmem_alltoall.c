/* Transpose a square matrix of which each PE holds one row. */
#include <assert.h>
#include <shmem.h>

int main(void)
{
    shmem_init();
    int me = shmem_my_pe();
    int n = shmem_n_pes();
    int *row = shmem_calloc((size_t)n, sizeof *row);
    int *column = shmem_calloc((size_t)n, sizeof *column);
    assert(row && column);

    for (int j = 0; j < n; j++)
        row[j] = me * n + j;
    shmem_alltoall(SHMEM_TEAM_WORLD, column, row, 1);
    for (int i = 0; i < n; i++)
        assert(column[i] == i * n + me);

    shmem_free(column);
    shmem_free(row);
    shmem_finalize();
    return 0;
}
