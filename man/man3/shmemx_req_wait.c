/* Work on one block while the next is on its way. */
#include <assert.h>
#include <shmemx.h>

enum { BLOCKS = 8, LENGTH = 1000 };
static long data[BLOCKS][LENGTH];
static long buffer[2][LENGTH];

static shmemx_req_h fetch(int block, int pe)
{
    shmemx_req_h req;
    int error = shmemx_getmem_nb(SHMEM_CTX_DEFAULT, buffer[block % 2],
                                 data[block], sizeof *data, pe, &req);
    assert(error == 0);
    return req;
}

int main(void)
{
    shmem_init();
    int next = (shmem_my_pe() + 1) % shmem_n_pes();
    for (int block = 0; block < BLOCKS; block++)
        data[block][LENGTH - 1] = block + 1;
    shmem_barrier_all();

    shmemx_req_h req = fetch(0, next);
    for (int block = 0; block < BLOCKS; block++) {
        int error = shmemx_req_wait(&req);
        assert(error == 0 && req == SHMEMX_REQ_INVALID);
        if (block + 1 < BLOCKS)
            req = fetch(block + 1, next);
        assert(buffer[block % 2][LENGTH - 1] == block + 1);
    }

    shmem_finalize();
    return 0;
}
