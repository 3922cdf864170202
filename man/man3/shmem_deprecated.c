/* A program in the old style, with no finalize. */
#include <assert.h>
#include <mpp/shmem.h>

int main(void)
{
    start_pes(0);
    long *count = shmalloc(sizeof *count);
    assert(count);
    *count = 0;
    shmem_barrier_all();

    shmem_long_inc(count, (_my_pe() + 1) % _num_pes());
    shmem_long_wait(count, 0);
    assert(*count == 1);

    shfree(count);
    return 0;
}
