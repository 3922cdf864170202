/* Known traffic, which profile.py expects to the last byte. With an argument, the PEs return
 * without finalizing. */
#include "faults.h"

#include <shmemx.h>

enum { THREADS = 2 };

static long words[2048];
static long sums[5];
static uint64_t signal_word;

static void *add_to_first(void *unused)
{
    for (int i = 0; i < 5000; i++)
        shmem_long_atomic_add(&words[0], 1, 0); /* at: add */
    return unused;
}

static void put_in_reverse_team(void)
{
    shmem_team_t reversed;
    shmem_ctx_t ctx;
    const int npes = shmem_n_pes();

    CHECK_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, npes - 1, -1, npes, NULL, 0, &reversed), 0);
    CHECK_EQ(shmem_team_create_ctx(reversed, 0, &ctx), 0);
    for (int i = 0; i < 300; i++)
        shmem_ctx_char_p(ctx, (char *)&words[1], 1, 0); /* at: team */
    shmem_ctx_destroy(ctx);
    shmem_team_destroy(reversed);
}

static void oddly_named(void);

int main(int argc, char **argv)
{
    static long source[1024];
    pthread_t threads[THREADS];
    shmemx_req_h request;

    (void)argv;
    init_for_threads();
    const int me = shmem_my_pe();
    const int next = next_pe();
    for (int i = 0; i < 100 * (me % 4 + 1); i++)
        shmem_long_put(&words[8], source, 16, next); /* at: put */
    for (int i = 0; i < 1500; i++)
        source[0] += shmem_long_g(&words[2], previous_pe()); /* at: get */
    shmem_long_put_nbi(&words[1024], source, 1024, next);    /* at: large */
    shmem_long_iput(&words[32], source, 3, 2, 7, next);      /* at: strided */
    shmem_putmem_signal(&words[64], source, 40, &signal_word, 1, SHMEM_SIGNAL_ADD, next);
    CHECK_EQ(shmemx_getmem_nb(SHMEM_CTX_DEFAULT, &words[3], &words[4], 4, next, &request), 0);
    CHECK_EQ(shmemx_req_wait(&request), 0);
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(add_to_first, NULL);
    for (int i = 0; i < THREADS; i++)
        join_thread(threads[i]);
    put_in_reverse_team();
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, sums, sums, 5); /* at: reduce */
    if (is_culprit())
        pause_for(500);
    oddly_named();
    if (argc == 1)
        shmem_finalize();
    return 0;
}

static void oddly_named(void)
{
#line 7 "<img src=x onerror=document.title='run'><!--<script>\"\\&é</script>.c"
    shmem_barrier_all();
}
