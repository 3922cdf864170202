/* PE 0 chooses the parameters, and all PEs get them. */
#include <assert.h>
#include <shmem.h>

static struct parameters {
    int steps;
    double tolerance;
} chosen, shared;

int main(void)
{
    shmem_init();
    if (shmem_my_pe() == 0)
        chosen = (struct parameters){500, 1e-6};

    shmem_broadcastmem(SHMEM_TEAM_WORLD, &shared, &chosen,
                       sizeof shared, 0);
    assert(shared.steps == 500);

    shmem_finalize();
    return 0;
}
