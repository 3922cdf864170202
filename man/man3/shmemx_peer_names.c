#include <assert.h>
#include <shmemx.h>

int main(void)
{
    static int32_t count;

    shmem_init();
    assert(shmemx_local_npes() <= num_pes());
    shmemx_int32_inc(&count, 0);
    shmem_barrier_all();
    assert(my_pe() != 0 || count == num_pes());
    shmem_finalize();
    return 0;
}
