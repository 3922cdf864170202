/* The rules of team collectives. typed/ has their results, and test/coll their algorithms. */
#include "../cases.h"

static const size_t sizes[] = {1, 100, 20000};
enum { LARGEST = 20000 };

static long value_of(int round, int pe, size_t index)
{
    return round * 1000003L + pe * 1009L + (long)index + 1;
}

static void fill_source(long *source, size_t count, int round)
{
    for (size_t i = 0; i < count; i++)
        source[i] = value_of(round, me, i);
}

static long sum_over(int round, int pes, size_t index)
{
    long sum = 0;

    for (int pe = 0; pe < pes; pe++)
        sum += value_of(round, pe, index);
    return sum;
}

enum routine { BROADCAST, REDUCE, INSCAN, EXSCAN, FCOLLECT, COLLECT, ALLTOALL, ROUTINES };

static int start(enum routine routine, long *dest, const long *source, size_t count, int root)
{
    switch (routine) {
    case BROADCAST:
        return shmem_broadcast(SHMEM_TEAM_WORLD, dest, source, count, root);
    case REDUCE:
        return shmem_sum_reduce(SHMEM_TEAM_WORLD, dest, source, count);
    case INSCAN:
        return shmem_sum_inscan(SHMEM_TEAM_WORLD, dest, source, count);
    case EXSCAN:
        return shmem_sum_exscan(SHMEM_TEAM_WORLD, dest, source, count);
    case FCOLLECT:
        return shmem_fcollect(SHMEM_TEAM_WORLD, dest, source, count);
    case COLLECT:
        return shmem_collect(SHMEM_TEAM_WORLD, dest, source, count);
    default:
        return shmem_alltoall(SHMEM_TEAM_WORLD, dest, source, count);
    }
}

static void check_result(enum routine routine, const long *dest, size_t count, int round)
{
    for (size_t i = 0; i < (routine < FCOLLECT ? count : count * (size_t)npes); i++) {
        size_t index = i % count + (routine == ALLTOALL ? (size_t)me * count : 0);
        long wanted = routine == BROADCAST ? value_of(round, round % npes, i)
                      : routine == REDUCE  ? sum_over(round, npes, i)
                      : routine <= EXSCAN  ? sum_over(round, me + (routine == INSCAN), i)
                                           : value_of(round, (int)(i / count), index);

        CHECK_THAT(dest[i] == wanted, "routine %d of %zu longs: element %zu is %ld, not %ld",
                   routine, count, i, dest[i], wanted);
    }
}

/* One PE fills its source late, and every PE spoils its source as soon as the call returns. No
 * barrier separates the calls; each has a dest of its own. */
CASE(a_source_is_needed_only_during_the_call)
{
    long *source = TAKE(long, LARGEST *npes);
    int round = 0;

    for (size_t size = 0; size < COUNT_OF(sizes); size++) {
        for (enum routine routine = BROADCAST; routine < ROUTINES; routine++, round++) {
            size_t count = sizes[size], room = count * (size_t)npes;
            long *dest = TAKE(long, room);

            if (me == round % npes)
                dawdle();
            fill_source(source, room, round);
            CHECK_EQ(start(routine, dest, source, count, round % npes), 0);
            memset(source, 0xee, room * sizeof *source);
            check_result(routine, dest, count, round);
        }
    }
}

CASE(broadcasts_reductions_and_scans_work_in_place)
{
    long *data = TAKE(long, LARGEST);
    int round = 0;

    for (size_t size = 0; size < COUNT_OF(sizes); size++) {
        for (enum routine routine = BROADCAST; routine <= EXSCAN; routine++, round++) {
            fill_source(data, sizes[size], round);
            shmem_sync_all();
            CHECK_EQ(start(routine, data, data, sizes[size], round % npes), 0);
            check_result(routine, data, sizes[size], round);
        }
    }
}

/* Far more calls than any scratch space has slots, with roots that can run ahead. */
CASE(small_collectives_follow_each_other_with_no_barrier)
{
    long *source = TAKE(long, npes);

    for (int round = 0; round < 300; round++) {
        enum routine routine = round < 100 ? BROADCAST : (enum routine)(round % ROUTINES);
        int number = round < 100 ? round * npes : round;
        long *dest = TAKE(long, npes);

        if (me == last && round % 100 == 1)
            dawdle();
        fill_source(source, (size_t)npes, number);
        CHECK_EQ(start(routine, dest, source, 1, number % npes), 0);
        check_result(routine, dest, 1, number);
    }
}

CASE(empty_collectives_touch_nothing)
{
    long *dest = TAKE(long, npes), *source = TAKE(long, npes);

    fill_source(source, (size_t)npes, 1);
    for (enum routine routine = BROADCAST; routine < ROUTINES; routine++) {
        CHECK_EQ(start(routine, dest, source, 0, last), 0);
        CHECK_EQ(start(routine, NULL, NULL, 0, last), 0);
    }
    CHECK_EQ(shmem_alltoalls(SHMEM_TEAM_WORLD, dest, source, 2, 2, 0), 0);
    shmem_barrier_all();
    CHECK(is_zero(dest, (size_t)npes * sizeof *dest));
}

CASE(collect_takes_very_different_lengths)
{
    long *source = TAKE(long, LARGEST), *dest = TAKE(long, LARGEST *npes + 1), *next = dest;
    const size_t lengths[] = {0, LARGEST, 1};

    fill_source(source, LARGEST, 0);
    CHECK_EQ(shmem_collect(SHMEM_TEAM_WORLD, dest, source, lengths[me % 3]), 0);
    for (int pe = 0; pe < npes; pe++)
        for (size_t i = 0; i < lengths[pe % 3]; i++)
            CHECK_EQ(*next++, value_of(0, pe, i));
    CHECK_EQ(*next, 0);
}

CASE(floating_point_sums_have_the_same_bits_everywhere)
{
    enum { COUNT = 5000 };
    double *source = TAKE(double, COUNT), *sum = TAKE(double, COUNT), *first = TAKE(double, COUNT);
    uint64_t random = (uint64_t)me;

    for (size_t i = 0; i < COUNT; i++)
        source[i] =
            (double)(int64_t)check_random(&random) / (double)(1 + check_random(&random) % 999);
    for (size_t count = 5; count <= COUNT; count *= 10) {
        CHECK_EQ(shmem_sum_reduce(SHMEM_TEAM_WORLD, sum, source, count), 0);
        CHECK_EQ(shmem_broadcast(SHMEM_TEAM_WORLD, first, sum, count, 0), 0);
        for (size_t i = 0; i < count; i++)
            CHECK(sum[i] == first[i]);
        shmem_sync_all();
    }
}

static void sync_the_reversed_team(void)
{
    CHECK_EQ(shmem_team_sync(reversed_team), 0);
}

CASE(no_pe_leaves_a_barrier_before_all_arrive)
{
    void (*const barriers[])(void) = {shmem_barrier_all, shmem_sync_all, sync_the_reversed_team};
    int *arrivals = TAKE(int, 1);

    for (int round = 1; round <= 30; round++) {
        if (me == round % npes && round < 7)
            dawdle();
        shmem_atomic_fetch_inc(arrivals, 0);
        barriers[round % 3]();
        CHECK(shmem_atomic_fetch(arrivals, 0) >= round * npes);
    }
}
