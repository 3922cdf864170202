/* A checked job that ends in the way its arguments ask: job [HOW [STATUS]]. The last PE is the one
 * that misbehaves. */
#include "check.h"

#include <signal.h>

static long from_left = -1;
static long total;
static volatile sig_atomic_t signals_seen;

static void count_signal(int number)
{
    (void)number;
    signals_seen++;
}

static void check_job(int me, int size)
{
    long *const on_heap = shmem_malloc(sizeof *on_heap);
    char host[256] = "";

    *on_heap = 100 + me;
    shmem_long_p(&from_left, me, (me + 1) % size);
    shmem_long_atomic_add(&total, me + 1, 0);
    shmem_barrier_all();
    CHECK_EQ(from_left, (me + size - 1) % size);
    CHECK_EQ(shmem_long_g(&total, 0), size * (size + 1) / 2);
    CHECK_EQ(shmem_long_g(on_heap, size - 1 - me), 100 + size - 1 - me);
    shmem_free(on_heap);
    CHECK_EQ(gethostname(host, sizeof host - 1), 0);
    printf("PE %d of %d on %s with %d\n", me, size, host, shmem_team_n_pes(SHMEM_TEAM_SHARED));
    fflush(stdout);
    shmem_barrier_all();
}

static void misbehave(const char *how, int status)
{
    if (strcmp(how, "kill") == 0)
        raise(SIGKILL);
    if (strcmp(how, "exit") == 0)
        exit(status);
    if (strcmp(how, "vanish") == 0)
        _exit(0);
    if (strcmp(how, "global-exit") == 0)
        shmem_global_exit(status);
}

int main(int argc, char **argv)
{
    const char *const how = argc > 1 ? argv[1] : "well";
    const int status = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;

    signal(SIGUSR1, count_signal);
    shmem_init();
    const int me = shmem_my_pe();
    const int is_last = me == shmem_n_pes() - 1;
    check_job(me, shmem_n_pes());

    if (strcmp(how, "signal") == 0) {
        while (!signals_seen)
            usleep(1000);
        shmem_barrier_all();
        printf("PE %d got %d\n", me, (int)signals_seen);
    } else if (strcmp(how, "well") != 0 && strcmp(how, "after-finalize") != 0) {
        printf("PE %d left this unflushed\n", me);
        shmem_barrier_all();
        if (is_last)
            misbehave(how, status);
        for (;;)
            pause();
    }
    shmem_finalize();
    if (strcmp(how, "after-finalize") == 0 && is_last)
        _exit(status);
    printf("PE %d finished\n", me);
    return 0;
}
