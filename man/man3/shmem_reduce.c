/* Integrate 4 / (1 + x * x) from 0 to 1, which gives pi. */
#include <assert.h>
#include <shmem.h>

static double area;

int main(void)
{
    const int strips = 10000;
    shmem_init();

    for (int i = shmem_my_pe(); i < strips; i += shmem_n_pes()) {
        double x = (i + 0.5) / strips;
        area += 4 / (1 + x * x) / strips;
    }
    shmem_sum_reduce(SHMEM_TEAM_WORLD, &area, &area, 1);
    assert(area > 3.141592 && area < 3.141593);

    shmem_finalize();
    return 0;
}
