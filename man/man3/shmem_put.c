/* Fill in the neighbours' halo cells, on a ring. */
#include <assert.h>
#include <shmem.h>

enum { HALO = 2, CELLS = 8 };
static int line[HALO + CELLS + HALO];

int main(void)
{
    shmem_init();
    int me = shmem_my_pe();
    int npes = shmem_n_pes();
    int left = (me + npes - 1) % npes, right = (me + 1) % npes;
    for (int i = 0; i < CELLS; i++)
        line[HALO + i] = me * CELLS + i;

    shmem_put(&line[HALO + CELLS], &line[HALO], HALO, left);
    shmem_put(&line[0], &line[CELLS], HALO, right);
    shmem_barrier_all();

    assert(line[HALO - 1] == left * CELLS + CELLS - 1);
    assert(line[HALO + CELLS] == right * CELLS);
    shmem_finalize();
    return 0;
}
