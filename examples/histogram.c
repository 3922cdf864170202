/* A distributed histogram.
 *
 *     oshrun -n 4 ./histogram [SAMPLES-PER-PE]
 *
 * The bins are dealt round the PEs like cards. Each PE draws its own samples and counts each with
 * one atomic add, wherever its bin lives. */
#include <errno.h>
#include <shmem.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { BINS_PER_PE = 4096, DEFAULT_SAMPLES = 1000000 };

static long counts[BINS_PER_PE];

/* A function of its arguments alone, so that any PE can replay another's samples. */
static long bin_of_sample(int pe, long sample, long bins)
{
    uint64_t bits = ((uint64_t)pe << 40) + (uint64_t)sample;
    for (int round = 0; round < 2; round++) {
        bits *= UINT64_C(0x9e3779b97f4a7c15);
        bits ^= bits >> 32;
    }
    return (long)(bits % (uint64_t)bins);
}

static void count_samples(long samples)
{
    const int me = shmem_my_pe();
    const int npes = shmem_n_pes();

    for (long sample = 0; sample < samples; sample++) {
        const long bin = bin_of_sample(me, sample, (long)npes * BINS_PER_PE);
        shmem_long_atomic_add(&counts[bin / npes], 1, (int)(bin % npes));
    }
    shmem_barrier_all();
}

/* Counts this PE's bins again with no communication; returns how many differ, over all PEs. */
static long wrong_bins(long samples)
{
    static long expected[BINS_PER_PE];
    static long wrong;
    const int me = shmem_my_pe();
    const int npes = shmem_n_pes();

    for (int pe = 0; pe < npes; pe++)
        for (long sample = 0; sample < samples; sample++) {
            const long bin = bin_of_sample(pe, sample, (long)npes * BINS_PER_PE);
            expected[bin / npes] += bin % npes == me;
        }
    for (int i = 0; i < BINS_PER_PE; i++)
        wrong += counts[i] != expected[i];
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &wrong, &wrong, 1);
    return wrong;
}

/* Returns -1 for anything but a positive number. */
static long parse_count(const char *text)
{
    char *end = NULL;
    errno = 0;
    const long count = strtol(text, &end, 10);
    return errno == 0 && *end == '\0' && count > 0 ? count : -1;
}

static double seconds(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    shmem_init();
    const int me = shmem_my_pe();
    const int npes = shmem_n_pes();
    const long samples = argc > 1 ? parse_count(argv[1]) : DEFAULT_SAMPLES;
    if (argc > 2 || samples < 0) {
        if (me == 0)
            fprintf(stderr, "usage: histogram [SAMPLES-PER-PE], a positive number\n");
        shmem_finalize();
        return 2;
    }

    shmem_barrier_all();
    const double start = seconds();
    count_samples(samples);
    const double elapsed = seconds() - start;

    const long wrong = wrong_bins(samples);
    if (me == 0) {
        printf("histogram: %ld samples into %ld bins on %d PEs in %.3f s: ", samples * npes,
               (long)npes * BINS_PER_PE, npes, elapsed);
        if (wrong == 0)
            printf("correct\n");
        else
            printf("%ld bins are WRONG\n", wrong);
    }
    shmem_finalize();
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
