/* missing_order HOW: PE 0 writes data and then a flag to PE 1, with HOW between them, and PE 1
 * prints how often it saw the flag first. Only "fence" and "quiet" make the program correct:
 * "nothing", "sync" and "session" must give wrong answers under SHMEM_DELAY. */
#include "check.h"

enum { ROUNDS = 100 };

static long data[ROUNDS], flags[ROUNDS];

int main(int argc, char **argv)
{
    int stale = 0;

    CHECK(argc == 2);
    shmem_init();
    for (int round = 0; round < ROUNDS; round++) {
        if (shmem_my_pe() == 0) {
            if (strcmp(argv[1], "session") == 0)
                shmem_ctx_session_start(SHMEM_CTX_DEFAULT, SHMEM_CTX_SESSION_BATCH, NULL, 0);
            shmem_long_p(&data[round], 1, 1);
            if (strcmp(argv[1], "session") == 0)
                shmem_ctx_session_stop(SHMEM_CTX_DEFAULT);
            if (strcmp(argv[1], "fence") == 0)
                shmem_fence();
            if (strcmp(argv[1], "quiet") == 0)
                shmem_quiet();
        }
        if (strcmp(argv[1], "sync") == 0)
            shmem_sync_all();
        if (shmem_my_pe() == 0)
            shmem_long_atomic_set(&flags[round], 1, 1);
        if (shmem_my_pe() == 1) {
            shmem_long_wait_until(&flags[round], SHMEM_CMP_EQ, 1);
            stale += data[round] != 1;
            shmem_long_atomic_set(&flags[round], 1, 0);
        }
        if (shmem_my_pe() == 0)
            shmem_long_wait_until(&flags[round], SHMEM_CMP_EQ, 1);
    }
    if (shmem_my_pe() == 1)
        printf("%d stale of %d\n", stale, ROUNDS);
    shmem_finalize();
    return 0;
}
