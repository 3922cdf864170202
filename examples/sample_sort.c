/* A sample sort.
 *
 *     oshrun -n 4 ./sample_sort [KEYS-PER-PE]
 *
 * Each PE sorts its own keys and publishes a sample of them. The samples give splitters that cut
 * the range of keys into one bucket for each PE. Every PE puts its keys straight into the buckets,
 * then sorts the one that it owns. Read in the order of their PEs, the buckets are the result. */
#include <shmem.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES_PER_PE = 64, DEFAULT_KEYS = 250000 };

struct keys {
    uint64_t *at;
    size_t count;
};

static int me;
static int npes;

static void *must_have(void *memory)
{
    if (!memory) {
        fprintf(stderr, "sample_sort: PE %d is out of memory; ask for fewer keys\n", me);
        shmem_global_exit(EXIT_FAILURE);
    }
    return memory;
}

static int compare_keys(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left;
    const uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static struct keys random_keys(size_t count)
{
    const struct keys keys = {must_have(calloc(count, sizeof(uint64_t))), count};
    uint64_t state = UINT64_C(0x2545f4914f6cdd1d) * (uint64_t)(me + 1);

    for (size_t i = 0; i < count; i++) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        /* A product crowds the low end, where buckets of equal width would overflow. */
        keys.at[i] = (state >> 32) * (state & UINT32_MAX);
    }
    return keys;
}

/* Fills shares[pe] with how many of the sorted keys belong to that PE. */
static void divide(struct keys sorted, size_t *shares)
{
    static uint64_t mine[SAMPLES_PER_PE];
    const size_t total = (size_t)npes * SAMPLES_PER_PE;
    uint64_t *samples = must_have(shmem_calloc(total, sizeof *samples));

    for (size_t i = 0; i < SAMPLES_PER_PE; i++)
        mine[i] = sorted.at[i * sorted.count / SAMPLES_PER_PE];
    shmem_uint64_fcollect(SHMEM_TEAM_WORLD, samples, mine, SAMPLES_PER_PE);
    qsort(samples, total, sizeof *samples, compare_keys);

    size_t pe = 0;
    for (size_t i = 0; i < sorted.count; i++) {
        while (pe + 1 < (size_t)npes && sorted.at[i] >= samples[(pe + 1) * SAMPLES_PER_PE])
            pe++;
        shares[pe]++;
    }
    shmem_free(samples);
}

/* Sends each PE its share of the sorted keys. Returns this PE's bucket, on the symmetric heap. */
static struct keys exchange(struct keys sorted, const size_t *shares)
{
    size_t *offsets = must_have(shmem_calloc((size_t)npes, sizeof *offsets));
    size_t *sizes = must_have(shmem_calloc((size_t)npes, sizeof *sizes));

    /* A PE's keys follow those of the PEs before it, in every bucket. */
    shmem_size_sum_exscan(SHMEM_TEAM_WORLD, offsets, shares, (size_t)npes);
    shmem_size_sum_reduce(SHMEM_TEAM_WORLD, sizes, shares, (size_t)npes);

    /* A symmetric block has one size on all PEs. */
    size_t largest = 0;
    for (int pe = 0; pe < npes; pe++)
        largest = sizes[pe] > largest ? sizes[pe] : largest;
    const struct keys bucket = {must_have(shmem_calloc(largest, sizeof(uint64_t))), sizes[me]};

    const uint64_t *next = sorted.at;
    for (int pe = 0; pe < npes; next += shares[pe++])
        shmem_uint64_put_nbi(bucket.at + offsets[pe], next, shares[pe], pe);
    shmem_barrier_all();

    shmem_free(sizes);
    shmem_free(offsets);
    return bucket;
}

static struct keys sample_sort(struct keys input)
{
    size_t *shares = must_have(shmem_calloc((size_t)npes, sizeof *shares));

    qsort(input.at, input.count, sizeof *input.at, compare_keys);
    divide(input, shares);
    const struct keys bucket = exchange(input, shares);
    qsort(bucket.at, bucket.count, sizeof *bucket.at, compare_keys);
    shmem_free(shares);
    return bucket;
}

/* Whether the buckets are in order, within and between PEs, and hold the keys that went in. */
static int is_correct(struct keys input, struct keys bucket)
{
    enum { MISPLACED, KEYS_LOST, SUM_LOST, CHECKS };
    static uint64_t faults[CHECKS];
    static uint64_t highest;

    highest = bucket.count > 0 ? bucket.at[bucket.count - 1] : 0;
    shmem_barrier_all();
    uint64_t previous = 0;
    for (int pe = me - 1; pe >= 0 && previous == 0; pe--)
        previous = shmem_uint64_g(&highest, pe);

    for (size_t i = 0; i < bucket.count; previous = bucket.at[i++]) {
        faults[MISPLACED] += bucket.at[i] < previous;
        faults[SUM_LOST] -= bucket.at[i];
    }
    for (size_t i = 0; i < input.count; i++)
        faults[SUM_LOST] += input.at[i];
    faults[KEYS_LOST] = input.count - bucket.count;

    shmem_uint64_sum_reduce(SHMEM_TEAM_WORLD, faults, faults, CHECKS);
    return faults[MISPLACED] == 0 && faults[KEYS_LOST] == 0 && faults[SUM_LOST] == 0;
}

int main(int argc, char **argv)
{
    shmem_init();
    me = shmem_my_pe();
    npes = shmem_n_pes();

    char *end = NULL;
    const long count = argc > 1 ? strtol(argv[1], &end, 10) : DEFAULT_KEYS;
    if (argc > 2 || count <= 0 || (end && *end)) {
        if (me == 0)
            fprintf(stderr, "usage: sample_sort [KEYS-PER-PE], a positive number\n");
        shmem_finalize();
        return 2;
    }

    const struct keys input = random_keys((size_t)count);
    const struct keys bucket = sample_sort(input);
    const int correct = is_correct(input, bucket);
    if (me == 0)
        printf("sample_sort: %ld keys on %d PEs: %s\n", count * npes, npes,
               correct ? "correct" : "WRONG");

    shmem_free(bucket.at);
    free(input.at);
    shmem_finalize();
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
