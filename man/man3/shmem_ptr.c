/* Fill the next PE's table in place if possible, else by puts. */
#include <assert.h>
#include <shmem.h>

static int squares[100];

int main(void)
{
    shmem_init();
    int next = (shmem_my_pe() + 1) % shmem_n_pes();
    assert(shmem_addr_accessible(squares, next));

    int *direct = shmem_ptr(squares, next);
    for (int i = 0; i < 100; i++) {
        if (direct)
            direct[i] = i * i;
        else
            shmem_int_p(&squares[i], i * i, next);
    }
    shmem_barrier_all();
    assert(squares[12] == 144);

    shmem_finalize();
    return 0;
}
