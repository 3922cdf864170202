/* Give each PE's items consecutive numbers across the job. */
#include <assert.h>
#include <shmem.h>

static int items, first_number;

int main(void)
{
    shmem_init();
    int me = shmem_my_pe();

    items = me + 1;
    shmem_sum_exscan(SHMEM_TEAM_WORLD, &first_number, &items, 1);
    assert(first_number == me * (me + 1) / 2);

    shmem_finalize();
    return 0;
}
