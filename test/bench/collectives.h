/* The collective kernels of standard.c, which defines the three calls below. A call's turn
 * alternates between 0 and 1, so that calls can follow each other with no barrier. */
#ifndef BENCH_COLLECTIVES_H
#define BENCH_COLLECTIVES_H

#include "bench.h"

#include <string.h>

enum {
    LINE_LONGS = 128 / sizeof(long), /* CPUs fetch cache lines in pairs */
    MIB_LONGS = (1 << 20) / sizeof(long),
    PAIR_LONGS = 8192 / sizeof(long),
};

static void call_sum(long *to, const long *from, int longs, long turn);
static void call_broadcast(long *to, const long *from, size_t longs);
static void call_alltoall(long *to, const long *from, size_t longs, long turn);

/* Symmetric, 1 MiB each. */
static long *source, *dest;
/* Wrong values that this PE saw during the run. */
static long mistakes;

static void allocate_buffers(void)
{
    source = bench_heap(MIB_LONGS * sizeof(long));
    dest = bench_heap(MIB_LONGS * sizeof(long));
}

static long pattern(int pe, long index)
{
    return 3 * index + 1000003L * pe + 1;
}

static long sum_of_patterns(long index)
{
    return bench_pes * (pattern(0, index) + pattern(bench_pes - 1, index)) / 2;
}

static void prepare_buffers(void)
{
    for (long i = 0; i < MIB_LONGS; i++)
        source[i] = pattern(bench_me, i);
    memset(dest, 0, MIB_LONGS * sizeof(long));
    mistakes = 0;
}

static bool check_no_mistakes(long count)
{
    (void)count;
    return mistakes == 0;
}

/* Looks seldom at how far the next PE has come, so that looking costs nothing. */
static inline void run_rendezvous(long count, void (*rendezvous)(void))
{
    for (long i = 1; i <= count; i++) {
        *(volatile long *)dest = i;
        rendezvous();
        if (i % 1024 == 0 || i == count)
            mistakes += shmem_long_g(dest, (bench_me + 1) % bench_pes) < i;
    }
}

static void run_sum_one(long count)
{
    for (long i = 0; i < count; i++) {
        const long slot = i % 2 * LINE_LONGS;
        source[slot] = pattern(bench_me, i);
        call_sum(&dest[slot], &source[slot], 1, i % 2);
        mistakes += dest[slot] != sum_of_patterns(i);
    }
}

/* The first element changes with each call, so only the last call's result passes the check. */
static void run_sum(long count)
{
    for (long i = 1; i <= count; i++) {
        source[0] = pattern(bench_me, i);
        call_sum(dest, source, (int)bench_size, i % 2);
    }
}

static bool check_sum(long count)
{
    for (long i = 0; i < (long)bench_size; i++)
        mistakes += dest[i] != sum_of_patterns(i ? i : count);
    return mistakes == 0;
}

static void run_broadcast(long count)
{
    for (long i = 1; i <= count; i++) {
        source[0] = pattern(bench_me, i);
        call_broadcast(dest, source, MIB_LONGS);
        shmem_barrier_all();
    }
}

static bool check_broadcast(long count)
{
    for (long i = 0; bench_me != 0 && i < MIB_LONGS; i++)
        mistakes += dest[i] != pattern(0, i ? i : count);
    return mistakes == 0;
}

static long *alltoall_dest(long turn)
{
    return &dest[turn * (MIB_LONGS / 2)];
}

static void run_alltoall(long count)
{
    if (bench_pes * PAIR_LONGS > MIB_LONGS / 2)
        bench_fail("alltoall", "too many PEs for the buffers");
    for (long i = 1; i <= count; i++) {
        for (long pe = 0; pe < bench_pes; pe++)
            source[pe * PAIR_LONGS] = pattern(bench_me, i);
        call_alltoall(alltoall_dest(i % 2), source, PAIR_LONGS, i % 2);
    }
}

static bool check_alltoall(long count)
{
    const long *received = alltoall_dest(count % 2);
    for (int pe = 0; pe < bench_pes; pe++)
        for (long i = 0; i < PAIR_LONGS; i++)
            mistakes += *received++ != pattern(pe, i ? bench_me * PAIR_LONGS + i : count);
    return mistakes == 0;
}

#endif
