/* A team of all the PEs in reverse order. */
#include <assert.h>
#include <shmem.h>

int main(void)
{
    shmem_team_t world = SHMEM_TEAM_WORLD, reversed;
    shmem_init();
    int last = shmem_n_pes() - 1;

    if (shmem_team_split_strided(world, last, -1, last + 1, NULL, 0,
                                 &reversed) != 0)
        shmem_global_exit(1);
    assert(shmem_team_n_pes(reversed) == last + 1);
    assert(shmem_team_my_pe(reversed) == last - shmem_my_pe());
    assert(shmem_team_translate_pe(reversed, 0, world) == last);

    shmem_team_destroy(reversed);
    shmem_finalize();
    return 0;
}
