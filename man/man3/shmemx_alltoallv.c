#include <assert.h>
#include <shmemx.h>

enum { MOST = 16 };

int main(void)
{
    static long psync[SHMEM_ALLTOALL_SYNC_SIZE];
    static char sent[MOST][MOST], got[MOST][MOST];
    static size_t offsets[MOST], sent_sizes[MOST], got_sizes[MOST];

    shmem_init();
    const int me = shmem_my_pe(), npes = shmem_n_pes();
    assert(npes <= MOST);
    for (int pe = 0; pe < npes; pe++) {
        offsets[pe] = (size_t)pe * MOST;
        sent_sizes[pe] = (size_t)me + 1;
        sent[pe][me] = 'x';
    }
    shmemx_alltoallv(got, offsets, got_sizes, sent, offsets, sent_sizes,
                     0, 0, npes, psync);
    for (int pe = 0; pe < npes; pe++)
        assert(got_sizes[pe] == (size_t)pe + 1 && got[pe][pe] == 'x');
    shmem_finalize();
    return 0;
}
