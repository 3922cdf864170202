/* Move money between two accounts on PE 0, one PE at a time. */
#include <assert.h>
#include <shmem.h>

static long lock;
static int accounts[2];

int main(void)
{
    int copy[2];
    shmem_init();

    shmem_set_lock(&lock);
    shmem_get(copy, accounts, 2, 0);
    assert(copy[0] + copy[1] == 0);
    copy[0] -= 10;
    copy[1] += 10;
    shmem_put(accounts, copy, 2, 0);
    shmem_clear_lock(&lock);

    shmem_barrier_all();
    if (shmem_my_pe() == 0)
        assert(accounts[1] == 10 * shmem_n_pes());
    shmem_finalize();
    return 0;
}
