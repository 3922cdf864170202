/* A mistake comes back as a code, and the job goes on. */
#include <assert.h>
#include <shmemx.h>
#include <stdio.h>

static long word;

int main(void)
{
    shmem_init();
    int no_such_pe = shmem_n_pes();
    long value = 1;

    int error = shmemx_putmem_nb(SHMEM_CTX_DEFAULT, &word, &value,
                                 sizeof word, no_such_pe, NULL);
    assert(error == SHMEMX_ERR_INVALID);
    printf("refused: %s\n", shmemx_strerror(error));

    shmem_finalize();
    return 0;
}
