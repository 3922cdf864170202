/* Static data and the heap, however the program was linked or started. The argument says what
 * happens before shmem_init: nothing, "fork" (the child is the PE) or "close" (every descriptor
 * that may be ours). */
#include "check.h"

#include <sys/resource.h>
#include <sys/wait.h>

#ifndef SPARSE_LONGS
#define SPARSE_LONGS (1L << 27) /* 1 GiB, of which a few pages are touched */
#endif

static long initialized[2] = {11, 12};
static long from_constructor;
static long from_main;
static long sparse[SPARSE_LONGS];
static const long constant = 42;

__attribute__((constructor)) static void construct(void)
{
    from_constructor = 13;
    sparse[SPARSE_LONGS / 2] = 14;
}

static int status_of(pid_t child)
{
    int status = 0;
    CHECK_EQ(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128;
}

static void check_child_is_private(long *block)
{
    const pid_t child = fork();
    if (child == 0) {
        const int inherited = from_main == 15 && sparse[SPARSE_LONGS / 2] == 14 && *block == 16;
        from_main = sparse[SPARSE_LONGS / 2] = *block = -1;
        _exit(!inherited);
    }
    CHECK_EQ(status_of(child), 0);
    CHECK(from_main == 15 && sparse[SPARSE_LONGS / 2] == 14 && *block == 16);
}

int main(int argc, char **argv)
{
    const char *before = argc > 1 ? argv[1] : "";
    const int closes = strcmp(before, "close") == 0;
    pid_t child = 0;

    from_main = 15;
    if (strcmp(before, "fork") == 0 && (child = fork()) != 0) {
        const int status = status_of(child);
        CHECK_EQ(sparse[SPARSE_LONGS - 1], 0);
        return status;
    }
    for (int descriptor = 50; closes && descriptor < 1024; descriptor++)
        close(descriptor);

    shmem_init();
    const int me = shmem_my_pe();
    const int next = (me + 1) % shmem_n_pes();
    long *block = shmem_malloc(sizeof *block);
    CHECK(block);
    CHECK_EQ(shmem_long_g(&initialized[1], next), 12);
    CHECK_EQ(shmem_long_g(&from_constructor, next), 13);
    CHECK_EQ(shmem_long_g(&sparse[SPARSE_LONGS / 2], next), 14);
    CHECK_EQ(shmem_long_g(&from_main, next), 15);
    CHECK_EQ(shmem_long_g(&constant, next), 42);
    CHECK_EQ(shmem_ptr(initialized, next) != NULL, !closes);
    CHECK_EQ(shmem_ptr(&sparse[SPARSE_LONGS - 1], next) != NULL, !closes);
    shmem_long_p(block, 16, next);
    shmem_long_atomic_add(&sparse[SPARSE_LONGS - 1], next + 1, next);
    shmem_barrier_all();
    CHECK_EQ(sparse[SPARSE_LONGS - 1], me + 1);

    check_child_is_private(block);
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    if (!closes && SPARSE_LONGS > 1L << 24)
        CHECK_THAT(usage.ru_maxrss < 100 * 1024, "%ld KiB resident", usage.ru_maxrss);
    shmem_finalize();
    return 0;
}
