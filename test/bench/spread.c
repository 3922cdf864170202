/* A fixed number of random operations, shared among all PEs and spread over all of them. A figure
 * is the whole job's time for one, after a first pass that makes the connections. */
#include "bench.h"

enum { TOTAL = 8 << 20, TABLE_BITS = 12, TABLE_LONGS = 1 << TABLE_BITS, GETS_TO_A_QUIET = 4096 };
enum kind { ADD, PUT, GET };

static long *table, *total;

void bench_allocate(void)
{
    table = bench_heap(TABLE_LONGS * sizeof *table);
    total = bench_heap(sizeof *total);
}

/* Returns how many gets fetched a wrong value. */
static long operate(enum kind kind, uint64_t state)
{
    static long values[GETS_TO_A_QUIET];
    static long indices[GETS_TO_A_QUIET];
    long mistakes = 0;

    for (long done = 0; done < TOTAL / bench_pes; done += GETS_TO_A_QUIET) {
        for (long i = 0; i < GETS_TO_A_QUIET; i++) {
            const long random = bench_random(&state, 32 + TABLE_BITS);
            const long index = indices[i] = random % TABLE_LONGS;
            const int pe = (int)((random >> TABLE_BITS) * bench_pes >> 32);
            if (kind == ADD)
                shmem_long_atomic_add(&table[index], 1, pe);
            else if (kind == PUT)
                shmem_long_p(&table[index], ~index, pe);
            else
                shmem_long_get_nbi(&values[i], &table[index], 1, pe);
        }
        if (kind != GET)
            continue;
        shmem_quiet();
        for (long i = 0; i < GETS_TO_A_QUIET; i++)
            mistakes += values[i] != ~indices[i];
    }
    return mistakes;
}

/* Among so many, a word that no put reaches is too unlikely to allow for. */
static bool table_is_right(enum kind kind, long operations)
{
    long sum = 0;

    for (long i = 0; i < TABLE_LONGS; i++)
        sum += kind == ADD ? table[i] : table[i] != ~i;
    shmem_long_atomic_add(total, sum, 0);
    shmem_barrier_all();
    return bench_me != 0 || *total == (kind == ADD ? operations : 0);
}

static double measure(void)
{
    const enum kind kind = (enum kind)bench_size;
    const long operations =
        (TOTAL / bench_pes + GETS_TO_A_QUIET - 1L) / GETS_TO_A_QUIET * GETS_TO_A_QUIET * bench_pes;

    *total = 0;
    for (long i = 0; i < TABLE_LONGS; i++)
        table[i] = kind == GET ? ~i : 0;
    shmem_barrier_all();
    long mistakes = operate(kind, 2 * (uint64_t)bench_me);
    shmem_barrier_all();
    const double start = bench_seconds();
    mistakes += operate(kind, 2 * (uint64_t)bench_me + 1);
    shmem_barrier_all();
    const double seconds = bench_seconds() - start;
    if (!table_is_right(kind, 2 * operations) || mistakes)
        bench_fail("spread", "wrong result");
    return seconds * 1e9 / (double)operations;
}

const struct bench_kernel bench_kernels[] = {
    {.name = "add", .measure = measure, .size = ADD},
    {.name = "put", .measure = measure, .size = PUT},
    {.name = "get", .measure = measure, .size = GET},
    {.name = "add-fill", .measure = measure, .size = ADD},
    {.name = "put-fill", .measure = measure, .size = PUT},
    {.name = "get-fill", .measure = measure, .size = GET},
    {.name = NULL},
};
