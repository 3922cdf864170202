/* Every PE learns which PEs have work: here, the even ones. */
#include <assert.h>
#include <shmem.h>

static int me;

int main(void)
{
    shmem_init();
    me = shmem_my_pe();
    int npes = shmem_n_pes();
    int *busy = shmem_calloc((size_t)npes, sizeof *busy);
    assert(busy);

    shmem_collect(SHMEM_TEAM_WORLD, busy, &me, me % 2 == 0 ? 1 : 0);
    for (int i = 0; 2 * i < npes; i++)
        assert(busy[i] == 2 * i);

    shmem_free(busy);
    shmem_finalize();
    return 0;
}
