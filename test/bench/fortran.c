/* The same one-element put from C and from Fortran, from PE 0 to PE 1. */
#include "bench.h"

#include <stdint.h>

enum { LENGTH = 1024 };

void fortran_puts(int64_t *dest, const int64_t *source, long length, long count);

static int64_t *source, *dest;

void bench_allocate(void)
{
    source = bench_heap(LENGTH * sizeof *source);
    dest = bench_heap(LENGTH * sizeof *dest);
}

static void prepare(void)
{
    for (int i = 0; i < LENGTH; i++) {
        source[i] = i + 1;
        dest[i] = 0;
    }
}

static void run_c_put(long count)
{
    int64_t *const to = dest;
    const int64_t *const from = source;
    for (long pass = 0; bench_me == 0 && pass < count / LENGTH; pass++)
        for (long i = 0; i < LENGTH; i++)
            shmem_put64(&to[i], &from[i], 1, 1);
}

static void run_fortran_put(long count)
{
    if (bench_me == 0)
        fortran_puts(dest, source, LENGTH, count);
}

static bool check(long count)
{
    (void)count;
    for (int i = 0; i < LENGTH; i++)
        if (dest[i] != (bench_me == 1 ? source[i] : 0))
            return false;
    return true;
}

const struct bench_kernel bench_kernels[] = {
    {.name = "c-put", prepare, run_c_put, check, LENGTH},
    {.name = "fortran-put", prepare, run_fortran_put, check, LENGTH},
    {.name = NULL},
};
