/* Ends of a PE that involve exit handlers, other threads or what finalize released. */
#include "api/scenario.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>

static long never;
static pthread_t worker;

static void fail_with_finalize_handler(void)
{
    shmem_init();
    CHECK_EQ(atexit(shmem_finalize), 0);
    if (shmem_my_pe() == 1)
        exit(3);
    shmem_long_wait_until(&never, SHMEM_CMP_NE, 0);
}

static void leave_before_second_init(void)
{
    shmem_init();
    const int me = shmem_my_pe();
    shmem_finalize();
    if (me != 1)
        shmem_init();
}

static void *poll_for_ever(void *unused)
{
    while (!shmem_long_test(&never, SHMEM_CMP_NE, 0))
        continue;
    return unused;
}

static void start_worker(void *(*work)(void *))
{
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &(int){0});
    CHECK_EQ(pthread_create(&worker, NULL, work, NULL), 0);
}

static void join_worker(void)
{
    pthread_join(worker, NULL);
}

static void global_exit_joins_worker(void)
{
    start_worker(poll_for_ever);
    CHECK_EQ(atexit(join_worker), 0);
    if (shmem_my_pe() == 0)
        shmem_global_exit(5);
    poll_for_ever(NULL);
}

static volatile int handler_runs;

static void linger(void)
{
    handler_runs = 1;
    sleep(20);
}

static void *end_job(void *unused)
{
    CHECK_EQ(atexit(linger), 0);
    if (shmem_my_pe() == 0)
        shmem_global_exit(5);
    return unused;
}

static void main_returns_during_global_exit(void)
{
    start_worker(end_job);
    while (!handler_runs)
        usleep(1000);
}

static void return_while_worker_polls(void)
{
    start_worker(poll_for_ever);
    usleep(20000);
}

static void read_heap_after_finalize(void)
{
    shmem_init();
    volatile long *result = shmem_malloc(sizeof *result);
    *result = 7;
    shmem_finalize();
    CHECK_EQ(*result, 7);
}

static void fork_without_room(void)
{
    enum { BLOCK = 64 << 20 };
    long pages = 0;
    int status = 0;
    char text[64];

    shmem_init();
    char *block = shmem_calloc(BLOCK, 1);
    FILE *sizes = fopen("/proc/self/statm", "r");
    CHECK(block && sizes && fgets(text, sizeof text, sizes));
    fclose(sizes);
    pages = strtol(text, NULL, 10);
    const rlim_t room = (rlim_t)pages * (rlim_t)getpagesize() + BLOCK / 2;
    CHECK_EQ(setrlimit(RLIMIT_AS, &(struct rlimit){room, RLIM_INFINITY}), 0);
    if (fork() == 0) {
        execlp("true", "true", (char *)NULL);
        _exit(1);
    }
    CHECK(wait(&status) > 0 && status == 0);
    shmem_finalize();
}

static void alternate_masks(void)
{
    static long words[4];
    const int masks[2][4] = {{0, 0, 1, 1}, {1, 1, 0, 0}};
    unsigned seen = 0;

    shmem_init();
    for (int call = 0; call < 5000; call++)
        seen |= 1U << shmem_long_test_any(words, 4, masks[call % 2], SHMEM_CMP_EQ, 0);
    CHECK_EQ(seen, 15);
    shmem_finalize();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(fail_with_finalize_handler), SCENARIO(leave_before_second_init),
        SCENARIO(global_exit_joins_worker),   SCENARIO(main_returns_during_global_exit),
        SCENARIO(return_while_worker_polls),  SCENARIO(read_heap_after_finalize),
        SCENARIO(fork_without_room),          SCENARIO(alternate_masks)};
    (void)argc;
    return play_scenario(scenarios, COUNT_OF(scenarios), argv);
}
