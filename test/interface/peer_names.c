/* Open MPI's and Cray's names, as C and as C++. */
#include "check.h"

#include <pshmemx.h>

enum { MOST_PES = 8, ROOM = 20000 };

static int my_pe, num_pes;
static long psync[SHMEM_SYNC_SIZE];

#ifdef __cplusplus
struct member_initialisers {
    int my_pe, num_pes;
    member_initialisers() : my_pe(-1), num_pes(shmem_n_pes()) {}
};
#endif

static void signed_bitwise(void)
{
    static int narrow, reduced;
    static long long wide = -1, wide_reduced;
    const int all = (1 << num_pes) - 1;

    CHECK_EQ(shmem_int_atomic_fetch_or(&narrow, 1 << my_pe, 0) & 1 << my_pe, 0);
    shmem_atomic_xor(SHMEM_CTX_DEFAULT, &wide, 1LL << (40 + my_pe), 0);
    shmem_barrier_all();
    CHECK_EQ(shmem_int_or_reduce(SHMEM_TEAM_WORLD, &reduced, &narrow, 1), 0);
    CHECK_EQ(shmem_and_reduce(SHMEM_TEAM_WORLD, &wide_reduced, &wide, 1), 0);
    CHECK_EQ(reduced, all);
    CHECK_EQ(wide_reduced, ~((long long)all << 40));
}

static void sized_names(void)
{
    static int16_t one = 1, sum, work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];
    static volatile short flags[2] = {0, 1};
    int64_t *count = (int64_t *)shmemx_malloc_with_hint(sizeof *count, SHMEM_HINT_DEVICE_NIC_MEM);

    shmemx_int64_set(count, 0, my_pe);
    shmem_barrier_all();
    for (int pe = 0; pe < num_pes; pe++)
        (void)shmem_int64_fadd(count, (int64_t)1 << 40, pe);
    shmemx_int64_wait_until(count, SHMEM_CMP_EQ, (int64_t)num_pes << 40);
    shmemx_int16_sum_to_all(&sum, &one, 1, 0, 0, num_pes, work, psync);
    CHECK_EQ(sum, num_pes);
    CHECK_EQ(shmem_short_test_any(flags, 2, NULL, SHMEM_CMP_EQ, 1), 1);
    pshfree(count);
}

static size_t bytes_between(int from, int to)
{
    return (size_t)((from + 2 * to) % 3) * (ROOM / 2 - 1);
}

/* Blocks are stored in reverse order, and one array serves for both tables of sizes. */
static void alltoallv(int log_stride)
{
    static char source[MOST_PES * ROOM], dest[MOST_PES * ROOM];
    static size_t source_offsets[MOST_PES], dest_offsets[MOST_PES], sizes[MOST_PES];
    const int members = ((num_pes - 1) >> log_stride) + 1, rank = my_pe >> log_stride;

    shmem_barrier_all();
    if (rank << log_stride != my_pe)
        return;
    memset(dest, 0, sizeof dest);
    for (int i = 0; i < members; i++) {
        source_offsets[i] = (size_t)i * ROOM + (size_t)rank;
        dest_offsets[i] = (size_t)(members - 1 - i) * ROOM;
        sizes[i] = bytes_between(rank, i);
        memset(source + source_offsets[i], 1 + rank * MOST_PES + i, sizes[i]);
    }
    shmemx_alltoallv(dest, dest_offsets, sizes, source, source_offsets, sizes, 0, log_stride,
                     members, psync);
    for (int i = 0; i < members; i++) {
        CHECK_EQ(sizes[i], bytes_between(i, rank));
        for (size_t at = 0; at < ROOM; at++)
            CHECK_EQ(dest[dest_offsets[i] + at], at < sizes[i] ? 1 + i * MOST_PES + rank : 0);
    }
}

static void handles(void)
{
    CHECK(shmemx_ctx_default() == SHMEM_CTX_DEFAULT && shmemx_ctx_invalid() == SHMEM_CTX_INVALID);
    CHECK(shmemx_team_world() == SHMEM_TEAM_WORLD && shmemx_team_shared() == SHMEM_TEAM_SHARED);
    CHECK(shmemx_team_invalid() == SHMEM_TEAM_INVALID);
    CHECK(shmemx_req_invalid() == SHMEMX_REQ_INVALID);
    CHECK(shmemx_region_invalid() == SHMEMX_REGION_INVALID);
    CHECK(shmemx_space_invalid() == SHMEMX_SPACE_INVALID);
}

int main(void)
{
    handles();
    shmem_init();
    shmemx_thread_register();
    my_pe = shmem_my_pe();
    num_pes = shmem_n_pes();
    CHECK(my_pe == p_my_pe() && num_pes == p_num_pes() && num_pes <= MOST_PES);
    CHECK_EQ(shmemx_local_npes(), shmem_team_n_pes(SHMEM_TEAM_SHARED));
    signed_bitwise();
    sized_names();
    alltoallv(0);
    alltoallv(1);
    shmemx_thread_unregister();
    shmem_finalize();
    return 0;
}
