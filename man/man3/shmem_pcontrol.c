/* A tool that counts barriers, here in the same file as its user. */
#include <assert.h>
#include <pshmem.h>

static int recording = 1;
static int barriers;

void shmem_pcontrol(int level, ...)
{
    recording = level > 0;
}

void shmem_barrier_all(void)
{
    barriers += recording;
    pshmem_barrier_all();
}

int main(void)
{
    shmem_init();
    shmem_barrier_all();
    shmem_pcontrol(0);
    shmem_barrier_all();
    shmem_finalize();
    assert(barriers == 1);
    return 0;
}
