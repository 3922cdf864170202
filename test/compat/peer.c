/* Built with Open MPI's header and library: all that its binary interface does otherwise. */
#include <shmem.h>
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(rule) \
    ((rule) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #rule), exit(1)))

static int me;
static int npes;

static void comparisons(void)
{
    static long five = 5;
    static short small = 5;
    const int ways[] = {SHMEM_CMP_EQ, SHMEM_CMP_NE, SHMEM_CMP_GT,
                        SHMEM_CMP_GE, SHMEM_CMP_LT, SHMEM_CMP_LE};

    for (long value = 4; value <= 6; value++) {
        const int wanted[] = {5 == value, 5 != value, 5 > value, 5 >= value, 5 < value, 5 <= value};
        for (int i = 0; i < 6; i++) {
            CHECK(shmem_long_test(&five, ways[i], value) == wanted[i]);
            if (wanted[i])
                shmem_short_wait_until(&small, ways[i], (short)value);
        }
    }
}

/* The arrays are as short as the header allows, and their neighbours must survive. */
static void active_sets(void)
{
    static struct {
        long before, barrier[SHMEM_BARRIER_SYNC_SIZE], sums[2][SHMEM_REDUCE_SYNC_SIZE], after[300];
    } area;
    static long own;
    static long sum;
    static long work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];
    long *const words = (long *)&area;

    for (size_t i = 0; i < sizeof area / sizeof(long); i++)
        words[i] = SHMEM_SYNC_VALUE;
    shmem_barrier_all();
    for (long round = 0; round < 20; round++) {
        own = me + round;
        shmem_long_sum_to_all(&sum, &own, 1, 0, 0, npes, work, area.sums[round % 2]);
        CHECK(sum == npes * (npes - 1L) / 2 + round * npes);
        shmem_barrier(me % 2, 1, (npes + 1 - me % 2) / 2, area.barrier);
    }
    shmem_barrier_all();
    for (size_t i = 0; i < sizeof area / sizeof(long); i++)
        CHECK(words[i] == SHMEM_SYNC_VALUE);
}

static void contexts_and_names(void)
{
    static int bits;
    static int64_t word;
    shmem_ctx_t context;

    CHECK(shmem_ctx_create(SHMEM_CTX_SERIALIZED | SHMEM_CTX_NOSTORE, &context) == 0);
    shmem_ctx_int_atomic_or(context, &bits, 1 << me, 0);
    shmem_ctx_destroy(context);
    shmemx_int64_add(&word, 2, 0);
    shmem_barrier_all();
    CHECK(shmem_ctx_int_g(SHMEM_CTX_DEFAULT, &bits, 0) == (1 << npes) - 1);
    CHECK(shmemx_int64_g(&word, 0) == 2L * npes);
#ifdef SHMEM_TEAM_WORLD
    CHECK(shmem_team_n_pes(SHMEM_TEAM_WORLD) == npes && shmem_team_my_pe(SHMEM_TEAM_SHARED) <= me);
    if (getenv("REFUSED"))
        shmemx_alltoall_global_nb(NULL, NULL, 0, NULL);
#endif
}

int main(void)
{
    char name[SHMEM_MAX_NAME_LEN];
    int major;
    int minor;

    shmem_init();
    me = shmem_my_pe();
    npes = shmem_n_pes();
    comparisons();
    active_sets();
    contexts_and_names();
    shmem_info_get_version(&major, &minor);
    CHECK(major == SHMEM_MAJOR_VERSION && minor == SHMEM_MINOR_VERSION);
    shmem_info_get_name(name);
#ifdef COMPARES_NAME
    CHECK(strcmp(name, SHMEM_VENDOR_STRING) == 0);
#endif
    puts(name);
    shmem_finalize();
    return 0;
}
