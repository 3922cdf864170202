/* PE 0's threads use the network. crowd: very many at once, each of which must advance.
 * cancel: they are cancelled, and the library must remain usable. */
#include "check.h"

#include <pthread.h>
#include <stdatomic.h>

enum { CROWD = 200, WORDS = 1024, ROUNDS = 30, KINDS = 6 };

static long box[CROWD][WORDS], counter, never, lock;
static atomic_int finished;

/* No thread stops before all have done their share, so one that starves holds the test up. */
static void *stream(void *row)
{
    static long source[WORDS];
    shmem_ctx_t ctx;

    CHECK_EQ(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx), 0);
    for (int round = 0; finished < CROWD; round++) {
        shmem_ctx_long_put(ctx, row, source, WORDS, 1);
        if (round < ROUNDS && round % 10 == 0)
            (void)shmem_ctx_long_atomic_fetch_inc(ctx, &counter, 1);
        finished += round == ROUNDS;
    }
    shmem_ctx_destroy(ctx);
    return NULL;
}

static void crowd(void)
{
    pthread_t threads[CROWD];

    for (int i = 0; i < CROWD; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, stream, box[i]), 0);
    for (int i = 0; i < CROWD; i++)
        CHECK_EQ(pthread_join(threads[i], NULL), 0);
    CHECK_EQ(shmem_long_g(&counter, 1), CROWD * ROUNDS / 10);
}

static void *loop(void *kind)
{
    static long landing[CROWD][WORDS];

    for (;; usleep(0))
        for (int i = 0; i < 100; i++)
            switch ((intptr_t)kind) {
            case 0:
                shmem_long_atomic_inc(&counter, 1);
                break;
            case 1:
                (void)shmem_long_g(&counter, 1);
                break;
            case 2:
                shmem_long_get(landing[0], box[0], 64 * WORDS, 1);
                break;
            case 3:
                shmem_long_p(&box[100][0], 1, 1);
                shmem_quiet();
                break;
            case 4:
                shmem_set_lock(&lock);
                (void)shmem_long_g(&counter, 1);
                shmem_clear_lock(&lock);
                break;
            default:
                shmem_long_wait_until(&never, SHMEM_CMP_EQ, 1);
            }
}

static void cancel(void)
{
    for (intptr_t round = 0; round < 10 * KINDS; round++) {
        pthread_t thread;
        void *result = NULL;
        CHECK_EQ(pthread_create(&thread, NULL, loop, (void *)(round % KINDS)), 0);
        usleep((useconds_t)(round * 150));
        CHECK_EQ(pthread_cancel(thread), 0);
        CHECK_EQ(pthread_join(thread, &result), 0);
        CHECK(result == PTHREAD_CANCELED);
        shmem_set_lock(&lock);
        shmem_long_p(&box[101][0], round, 1);
        shmem_clear_lock(&lock);
        CHECK_EQ(shmem_long_g(&box[101][0], 1), round);
    }
}

int main(int argc, char **argv)
{
    int provided;

    CHECK_EQ(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided), 0);
    CHECK(argc == 2);
    if (shmem_my_pe() == 0)
        (strcmp(argv[1], "crowd") == 0 ? crowd : cancel)();
    shmem_finalize();
    return 0;
}
