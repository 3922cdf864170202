/* Write a column of the next PE's matrix, then read back a tile. */
#include <assert.h>
#include <shmem.h>

static int matrix[4 * 6]; /* 4 rows of 6 */

int main(void)
{
    const int column[4] = {1, 2, 3, 4};
    int tile[2 * 3];

    shmem_init();
    int next = (shmem_my_pe() + 1) % shmem_n_pes();

    shmem_int_iput(&matrix[2], column, 6, 1, 4, next);
    shmem_barrier_all();
    assert(matrix[3 * 6 + 2] == 4);

    shmem_int_ibget(tile, matrix, 3, 6, 3, 2, next);
    assert(tile[1] == 0 && tile[2] == 1 && tile[5] == 2);

    shmem_finalize();
    return 0;
}
