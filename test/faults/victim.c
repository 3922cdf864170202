/* For the soak: victim SEED NPES kill|spare. The PEs do a little of everything. The seed picks one
 * to kill, and a moment from before shmem_init until after shmem_finalize. */
#include "faults.h"

#include <signal.h>
#include <time.h>

static long counter;
static long lock;

static long number_in(const char *first, const char *second)
{
    const char *text = getenv(getenv(first) ? first : second);
    CHECK(text);
    return strtol(text, NULL, 10);
}

/* Evenly spread over the powers of two, since start-up may take 5 ms or 500. */
static void arrange_death(uint64_t *state)
{
    const uint64_t scale = UINT64_C(1) << (14 + check_random(state) % 15);
    const long delay = (long)(scale + check_random(state) % scale);
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    timer_t timer;

    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = delay}, NULL) == 0);
}

static void work(long round)
{
    long *block = shmem_calloc((size_t)1 << round % 16, sizeof *block);
    for (int pe = 0; pe < shmem_n_pes(); pe++)
        shmem_long_atomic_inc(block, pe);
    shmem_set_lock(&lock);
    shmem_long_p(&counter, shmem_long_g(&counter, 0) + 1, 0);
    shmem_clear_lock(&lock);
    shmem_barrier_all();
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, block, block, 1);
    CHECK_EQ(*block, shmem_n_pes() * shmem_n_pes());
    shmem_free(block);
}

int main(int argc, char **argv)
{
    enum { ROUNDS = 40 };
    CHECK(argc == 4);
    uint64_t state = strtoull(argv[1], NULL, 10);
    const uint64_t victim = check_random(&state) % strtoull(argv[2], NULL, 10);
    const bool is_doomed =
        strcmp(argv[3], "kill") == 0 && (uint64_t)number_in("PMIX_RANK", "PMI_RANK") == victim;

    if (is_doomed) {
        dprintf(STDOUT_FILENO, "victim %d\n", (int)victim);
        arrange_death(&state);
    }
    shmem_init();
    for (long round = 0; round < ROUNDS; round++)
        work(round);
    CHECK_EQ(shmem_long_g(&counter, 0), ROUNDS * shmem_n_pes());
    shmem_finalize();
    /* If its moment has not come, then this is it. */
    if (is_doomed)
        CHECK(raise(SIGKILL) == 0);
    return 0;
}
