/* Hand out tasks from a counter on PE 0. */
#include <assert.h>
#include <shmem.h>

static long next_task, total;

int main(void)
{
    shmem_init();
    long task;
    while ((task = shmem_atomic_fetch_inc(&next_task, 0)) < 100)
        shmem_atomic_add(&total, task, 0);
    shmem_barrier_all();

    if (shmem_my_pe() == 0)
        assert(total == 99 * 100 / 2); /* each was done once */
    shmem_finalize();
    return 0;
}
