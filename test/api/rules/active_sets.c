/* The deprecated collectives over an active set, and their work arrays. */
#include "../cases.h"

struct set {
    int start, log_stride, size, rank;
};

#define TRIPLET(set) (set).start, (set).log_stride, (set).size

static int member(struct set set, int rank)
{
    return set.start + (rank << set.log_stride);
}

/* Runs `test` on all PEs, then on the even and the odd PEs at once. */
static void for_each_set(void (*test)(struct set))
{
    test((struct set){0, 0, npes, me});
    test((struct set){me % 2, 1, (npes + 1 - me % 2) / 2, me / 2});
}

/* A pSync of exactly `count` longs, with a guard after it. */
static long *guarded_psync(size_t count)
{
    return take_psync(count + 1);
}

static void check_restored(const long *psync, size_t count)
{
    for (size_t i = 0; i <= count; i++)
        CHECK_THAT(psync[i] == SHMEM_SYNC_VALUE, "pSync[%zu] is %ld on return", i, psync[i]);
}

static void check_barriers(struct set set)
{
    long *psync = guarded_psync(SHMEM_BARRIER_SYNC_SIZE);
    int *arrivals = TAKE(int, 1);

    for (int round = 1; round <= 60; round++) {
        if (round <= 30) {
            shmem_atomic_inc(arrivals, set.start);
            shmem_barrier(TRIPLET(set), psync);
        } else {
            shmem_atomic_fetch_inc(arrivals, set.start);
            shmem_sync(set.start, set.log_stride, set.size, psync);
        }
        CHECK(shmem_atomic_fetch(arrivals, set.start) >= round * set.size);
    }
    check_restored(psync, SHMEM_BARRIER_SYNC_SIZE);
}

CASE(barriers_reuse_their_psync_at_once)
{
    for_each_set(check_barriers);
}

static void check_broadcasts(struct set set)
{
    const size_t counts[] = {1, 30000};

    for (size_t i = 0; i < 2 * COUNT_OF(counts); i++) {
        size_t count = counts[i / 2], bytes = count * 8;
        bool in_place = i % 2;
        int root = (int)i % set.size;
        char *source = take(bytes), *dest = in_place ? source : take(bytes);

        fill_bytes(source, bytes, (uint64_t)me);
        long *psync = guarded_psync(SHMEM_BCAST_SYNC_SIZE);
        shmem_broadcast64(dest, source, count, root, TRIPLET(set), psync);
        check_restored(psync, SHMEM_BCAST_SYNC_SIZE);
        if (set.rank == root && !in_place)
            CHECK(is_zero(dest, bytes));
        else
            CHECK(has_bytes(dest, bytes, (uint64_t)member(set, root)));
    }
}

CASE(a_broadcast_leaves_dest_alone_on_the_root)
{
    for_each_set(check_broadcasts);
}

static void check_reductions(struct set set)
{
    const int counts[] = {1, 2 * SHMEM_REDUCE_MIN_WRKDATA_SIZE + 1, 30001};
    long members = 0;

    for (int rank = 0; rank < set.size; rank++)
        members += member(set, rank);
    for (size_t i = 0; i < 2 * COUNT_OF(counts); i++) {
        int count = counts[i / 2], room = count / 2 + 1;

        if (room < SHMEM_REDUCE_MIN_WRKDATA_SIZE)
            room = SHMEM_REDUCE_MIN_WRKDATA_SIZE;
        long *source = TAKE(long, count), *dest = i % 2 ? source : TAKE(long, count);
        long *work = TAKE(long, 2 * room), *psync = guarded_psync(SHMEM_REDUCE_SYNC_SIZE);

        if (set.rank == 1)
            dawdle();
        for (int j = 0; j < count; j++)
            source[j] = me + j;
        shmem_long_sum_to_all(dest, source, count, TRIPLET(set), work, psync);
        check_restored(psync, SHMEM_REDUCE_SYNC_SIZE);
        for (int j = 0; j < count; j++)
            CHECK_EQ(dest[j], members + (long)j * set.size);
        CHECK(is_zero(work + room, (size_t)room * sizeof *work));
    }
}

CASE(reductions_keep_within_the_smallest_pwrk)
{
    for_each_set(check_reductions);
}

/* The usual idiom: two sets of work arrays in turn, and no barrier. */
static void check_alternation(struct set set)
{
    long *psyncs[] = {guarded_psync(SHMEM_SYNC_SIZE), guarded_psync(SHMEM_SYNC_SIZE)};
    int *work = TAKE(int, 2 * SHMEM_REDUCE_MIN_WRKDATA_SIZE), *source = TAKE(int, 1);

    for (int round = 0; round < 50; round++) {
        int *dest = TAKE(int, 1);

        *source = round + set.rank;
        shmem_int_max_to_all(dest, source, 1, TRIPLET(set),
                             work + round % 2 * SHMEM_REDUCE_MIN_WRKDATA_SIZE, psyncs[round % 2]);
        CHECK_EQ(*dest, round + set.size - 1);
    }
}

CASE(two_psyncs_in_turn_need_no_barrier)
{
    for_each_set(check_alternation);
}

static void check_exchanges(struct set set)
{
    const size_t lengths[] = {SHMEM_COLLECT_SYNC_SIZE, SHMEM_COLLECT_SYNC_SIZE,
                              SHMEM_ALLTOALL_SYNC_SIZE, SHMEM_ALLTOALLS_SYNC_SIZE};
    int *source = TAKE(int, npes);

    for (int i = 0; i < npes; i++)
        source[i] = 100 * me + i;
    for (size_t routine = 0; routine < COUNT_OF(lengths); routine++) {
        int *dest = TAKE(int, npes);
        long *psync = guarded_psync(lengths[routine]);

        if (routine == 0)
            shmem_collect32(dest, source, 1, TRIPLET(set), psync);
        else if (routine == 1)
            shmem_fcollect32(dest, source, 1, TRIPLET(set), psync);
        else if (routine == 2)
            shmem_alltoall32(dest, source, 1, TRIPLET(set), psync);
        else
            shmem_alltoalls32(dest, source, 1, 1, 1, TRIPLET(set), psync);
        check_restored(psync, lengths[routine]);
        for (int rank = 0; rank < set.size; rank++)
            CHECK_EQ(dest[rank], 100 * member(set, rank) + (routine < 2 ? 0 : set.rank));
    }
}

CASE(exchanges_count_in_the_set_and_restore_psync)
{
    for_each_set(check_exchanges);
}
