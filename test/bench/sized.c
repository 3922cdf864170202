/* Transfers that the program waits for, from 8 bytes to 4 MiB: OpenSHMEM 1.4 calls only. PE 0 is
 * the origin, but in a halo both are. */
#include "sizes.h"

#include <string.h>

enum { LONGS = MOST_BYTES / sizeof(long) };

static long *source, *dest, *flag;
static long mistakes;

void bench_allocate(void)
{
    source = bench_heap(MOST_BYTES);
    dest = bench_heap(MOST_BYTES);
    flag = bench_heap(sizeof *flag);
}

static long longs(void)
{
    return (long)(bench_size / sizeof(long));
}

static long pattern(int pe, long index)
{
    return 3 * index + 1000003L * pe + 1;
}

static void prepare(void)
{
    for (long i = 0; i < longs(); i++)
        source[i] = pattern(bench_me, i);
    memset(dest, 0, bench_size);
    *flag = mistakes = 0;
}

/* The last word changes with each transfer. */
static bool holds(const long *received, int from, long last)
{
    for (long i = 0; i < longs() - 1; i++)
        mistakes += received[i] != pattern(from, i);
    return mistakes == 0 && received[longs() - 1] == last;
}

static void run_put(long count)
{
    for (long i = 1; bench_me == 0 && i <= count; i++) {
        source[longs() - 1] = i;
        shmem_putmem(dest, source, bench_size, 1);
        shmem_quiet();
    }
}

static bool check_put(long count)
{
    return bench_me != 1 || holds(dest, 0, count);
}

static void run_get(long count)
{
    for (long i = 0; bench_me == 0 && i < count; i++) {
        dest[longs() - 1] = 0;
        shmem_getmem(dest, source, bench_size, 1);
        mistakes += dest[longs() - 1] != pattern(1, longs() - 1);
    }
}

static bool check_get(long count)
{
    (void)count;
    return bench_me != 0 || holds(dest, 1, pattern(1, longs() - 1));
}

/* The other side may be one turn ahead. */
static long *halo_dest(long turn)
{
    return dest + turn % 2 * (LONGS / 2);
}

static void run_halo(long count)
{
    for (long i = 1; bench_me < 2 && i <= count; i++) {
        source[longs() - 1] = i;
        shmem_putmem(halo_dest(i), source, bench_size, !bench_me);
        shmem_fence();
        shmem_long_p(flag, i, !bench_me);
        shmem_long_wait_until(flag, SHMEM_CMP_GE, i);
        mistakes += halo_dest(i)[longs() - 1] != i;
    }
}

static bool check_halo(long count)
{
    return bench_me > 1 || holds(halo_dest(count), !bench_me, count);
}

#define PUT_AND_GET(label, bytes)                                       \
    {.name = "put-" label, prepare, run_put, check_put, .size = bytes}, \
        {.name = "get-" label, prepare, run_get, check_get, .size = bytes},

const struct bench_kernel bench_kernels[] = {
    {.name = "halo-4k", prepare, run_halo, check_halo, .size = 4 << 10},
    {.name = "halo-32k", prepare, run_halo, check_halo, .size = 32 << 10},
    EACH_SIZE(PUT_AND_GET){.name = NULL},
};
