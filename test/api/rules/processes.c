/* fork, system and popen behave as in any program, although globals are shared with other PEs. */
#include "../cases.h"

#include <sys/wait.h>

static volatile long initialised = 5, zeroed, untouched[1 << 16];

static void expect_exit(pid_t child, int wanted)
{
    int status;

    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_THAT(WIFEXITED(status) && WEXITSTATUS(status) == wanted, "the child's status is %#x",
               status);
}

CASE_ONCE(a_child_has_a_private_snapshot)
{
    volatile long *on_heap = TAKE(long, 1);
    int go[2];
    char byte = 0;

    zeroed = *on_heap = 6;
    CHECK_EQ(pipe(go), 0);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        bool is_snapshot = read(go[0], &byte, 1) == 1 && initialised == 5 && zeroed == 6 &&
                           untouched[40000] == 0 && *on_heap == 6;

        initialised = zeroed = untouched[40000] = untouched[50000] = *on_heap = -1;
        _exit(is_snapshot ? 42 : 1);
    }
    /* The parent and another PE change the variables before the child looks. */
    shmem_barrier_all();
    initialised = *on_heap = 7;
    untouched[40000] = 9;
    shmem_long_p((long *)&zeroed, 8, right);
    shmem_barrier_all();
    CHECK_EQ(write(go[1], &byte, 1), 1);
    expect_exit(child, 42);
    CHECK(initialised == 7 && zeroed == 8 && untouched[40000] == 9 && untouched[50000] == 0);
    CHECK_EQ(*on_heap, 7);
    CHECK_EQ(shmem_long_g((long *)&initialised, right), 7);
    close(go[0]);
    close(go[1]);
}

/* exit runs the library's exit handler, which must know that a child is no PE. */
CASE_ONCE(a_child_may_fork_and_exit)
{
    fflush(NULL);
    pid_t child = fork();

    CHECK(child >= 0);
    if (child == 0) {
        pid_t grandchild = fork();

        if (grandchild == 0)
            exit(0);
        expect_exit(grandchild, 0);
        exit(3);
    }
    expect_exit(child, 3);
}

CASE(system_and_popen_work)
{
    long *word = TAKE(long, 1);
    char line[16];

    CHECK_EQ(WEXITSTATUS(system("exit 4")), 4);
    FILE *output = popen("echo hello", "r");
    CHECK(output && fgets(line, sizeof line, output) && strcmp(line, "hello\n") == 0);
    CHECK_EQ(pclose(output), 0);
    shmem_long_p(word, 1, right);
    shmem_barrier_all();
    CHECK_EQ(*word, 1);
}
