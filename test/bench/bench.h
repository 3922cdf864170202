/* A benchmark program is harness.c and one file that defines bench_kernels. It runs the kernels
 * named on its command line, and PE 0 prints "result NAME FIGURE" for each. */
#ifndef BENCH_H
#define BENCH_H

#include <shmem.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Every PE calls every function, with a barrier between one function and the next. */
struct bench_kernel {
    const char *name;
    /* Optional. Sets up the data before each timed run. */
    void (*prepare)(void);
    /* Makes count operations. The time ends after a barrier that completes them. */
    void (*run)(long count);
    /* Is this PE's part of the result right? */
    bool (*check)(long count);
    /* Optional. The count is always a multiple of this. */
    long granule;
    /* In place of run and check, for a figure that is no time. The largest of any PE counts. */
    double (*measure)(void);
    /* Optional. For kernels that share their functions, which find it in bench_size. */
    size_t size;
};

/* Ends with an entry that has no name. */
extern const struct bench_kernel bench_kernels[];
/* Each program defines this too: called once, after shmem_init, to allocate. */
void bench_allocate(void);

/* A program that calls OpenSHMEM from several threads defines this. */
extern const bool bench_uses_threads __attribute__((weak));

extern int bench_me, bench_pes;
extern size_t bench_size;

/* A linear congruential generator: about a nanosecond, and checks can replay it. */
static inline long bench_random(uint64_t *state, int bits)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (long)(*state >> (64 - bits));
}

_Noreturn void bench_fail(const char *what, const char *why);
/* A zeroed block of the symmetric heap that starts a page. */
void *bench_heap(size_t bytes);
double bench_seconds(void);
/* A line of /proc/self/smaps_rollup: "Rss:", or "Pss:" to count a share of each shared page. */
double bench_memory_kib(const char *field);

#endif
