/* Keep a running maximum on PE 0, with no lock. */
#include <assert.h>
#include <shmem.h>

static int best;

int main(void)
{
    shmem_init();
    int score = 10 * (shmem_my_pe() + 1);

    int seen = shmem_atomic_fetch(&best, 0);
    while (seen < score) {
        int old = shmem_atomic_compare_swap(&best, seen, score, 0);
        seen = old == seen ? score : old;
    }
    shmem_barrier_all();

    seen = shmem_atomic_fetch(&best, 0);
    assert(seen == 10 * shmem_n_pes());
    shmem_finalize();
    return 0;
}
