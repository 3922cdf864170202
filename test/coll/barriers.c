/* barriers COUNT: no PE passes a barrier until a put from each side has landed, on the world and
 * then on one pSync used again at once. */
#include "check.h"

static long psync[SHMEM_BARRIER_SYNC_SIZE];
static long arrivals[2];

int main(int argc, char **argv)
{
    shmem_init();
    CHECK(argc == 2);
    const long count = strtol(argv[1], NULL, 0);
    const int npes = shmem_n_pes();
    for (long round = 1; round <= 2 * count; round++) {
        shmem_long_p(&arrivals[round % 2], round, (int)((shmem_my_pe() + round) % npes));
        if (round <= count)
            shmem_barrier_all();
        else
            shmem_barrier(0, 0, npes, psync);
        CHECK_EQ(arrivals[round % 2], round);
    }
    for (size_t i = 0; i < COUNT_OF(psync); i++)
        CHECK_EQ(psync[i], SHMEM_SYNC_VALUE);
    shmem_finalize();
    return 0;
}
