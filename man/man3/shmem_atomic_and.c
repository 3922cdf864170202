/* Mark vertices as visited; exactly one PE is first to each. */
#include <assert.h>
#include <shmem.h>

static uint64_t visited;
static int firsts;

int main(void)
{
    shmem_init();
    for (int vertex = 0; vertex < 64; vertex++) {
        uint64_t bit = UINT64_C(1) << vertex;
        if (!(shmem_atomic_fetch_or(&visited, bit, 0) & bit))
            firsts++;
    }

    shmem_sum_reduce(SHMEM_TEAM_WORLD, &firsts, &firsts, 1);
    assert(firsts == 64);
    shmem_finalize();
    return 0;
}
