/* Data, a fence, then a flag. */
#include <assert.h>
#include <shmem.h>
#include <string.h>

static char message[16];
static int ready;

int main(void)
{
    shmem_init();
    int next = (shmem_my_pe() + 1) % shmem_n_pes();

    shmem_putmem(message, "hello", sizeof "hello", next);
    shmem_fence(); /* without it the flag may arrive first */
    shmem_atomic_set(&ready, 1, next);

    shmem_wait_until(&ready, SHMEM_CMP_EQ, 1);
    assert(strcmp(message, "hello") == 0);
    shmem_finalize();
    return 0;
}
