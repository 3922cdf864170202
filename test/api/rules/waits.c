/* Wait sets. typed/waits.c has the comparisons. */
#include "../cases.h"

enum { COUNT = 8, EVERY_INDEX = (1 << COUNT) - 1, TRIES = 2000 };

static size_t call_any(int form, int *ivars)
{
    static const int zeros[COUNT];

    if (form == 0)
        return shmem_int_wait_until_any(ivars, COUNT, NULL, SHMEM_CMP_EQ, 0);
    if (form == 1)
        return shmem_int_wait_until_any_vector(ivars, COUNT, NULL, SHMEM_CMP_EQ, zeros);
    if (form == 2)
        return shmem_int_test_any(ivars, COUNT, NULL, SHMEM_CMP_EQ, 0);
    return shmem_int_test_any_vector(ivars, COUNT, NULL, SHMEM_CMP_EQ, zeros);
}

/* Calls on several arrays in turn defeat a cursor that merely counts calls. */
CASE(repeated_any_calls_reach_every_index)
{
    int *ivars = TAKE(int, 4 * COUNT);

    for (int form = 0; form < 4; form++) {
        for (int arrays = 1; arrays <= 4; arrays++) {
            unsigned seen[4] = {0};

            for (int i = 0; i < TRIES; i++)
                seen[i % arrays] |= 1U << call_any(form, ivars + i % arrays * COUNT);
            for (int i = 0; i < arrays; i++)
                CHECK_THAT(seen[i] == EVERY_INDEX, "form %d on %d arrays saw only %#x", form,
                           arrays, seen[i]);
        }
    }
}

/* No element satisfies the condition, so any that is not excluded would hang a wait. */
static void check_empty(long *ivars, size_t count, const int *status)
{
    const long ones[] = {1, 1, 1};
    size_t indices[3];

    shmem_wait_until_all(ivars, count, status, SHMEM_CMP_EQ, 1);
    shmem_wait_until_all_vector(ivars, count, status, SHMEM_CMP_EQ, ones);
    CHECK(shmem_wait_until_any(ivars, count, status, SHMEM_CMP_EQ, 1) == SIZE_MAX);
    CHECK(shmem_wait_until_any_vector(ivars, count, status, SHMEM_CMP_EQ, ones) == SIZE_MAX);
    CHECK_EQ(shmem_wait_until_some(ivars, count, indices, status, SHMEM_CMP_EQ, 1), 0);
    CHECK_EQ(shmem_wait_until_some_vector(ivars, count, indices, status, SHMEM_CMP_EQ, ones), 0);
    CHECK_EQ(shmem_test_all(ivars, count, status, SHMEM_CMP_EQ, 1), 1);
    CHECK_EQ(shmem_test_all_vector(ivars, count, status, SHMEM_CMP_EQ, ones), 1);
    CHECK(shmem_test_any(ivars, count, status, SHMEM_CMP_NE, 1) == SIZE_MAX);
    CHECK(shmem_test_any_vector(ivars, count, status, SHMEM_CMP_NE, ones) == SIZE_MAX);
    CHECK_EQ(shmem_test_some(ivars, count, indices, status, SHMEM_CMP_NE, 1), 0);
    CHECK_EQ(shmem_test_some_vector(ivars, count, indices, status, SHMEM_CMP_NE, ones), 0);
}

CASE(an_empty_set_returns_at_once)
{
    long *ivars = TAKE(long, 3);

    check_empty(ivars, 0, NULL);
    check_empty(NULL, 0, NULL);
    check_empty(ivars, 3, (const int[]){1, -1, 256});
}

static int *flags_from_every_pe(void)
{
    int *flags = TAKE(int, npes);

    if (me % 2)
        dawdle();
    for (int pe = 0; pe < npes; pe++)
        shmem_int_atomic_set(&flags[me], 1, pe);
    return flags;
}

CASE(sets_gather_a_flag_from_every_pe)
{
    int *flags = flags_from_every_pe(), *status = TAKE(int, npes);
    size_t count = (size_t)npes, *indices = TAKE(size_t, npes);

    shmem_wait_until_all(flags, count, NULL, SHMEM_CMP_EQ, 1);
    for (int pe = 0; pe < npes; pe++)
        CHECK_EQ(flags[pe], 1);

    for (int form = 0; form < 4; form++) {
        flags = flags_from_every_pe();
        memset(status, 0, count * sizeof *status);
        for (size_t arrived = 0, found; arrived < count; arrived += found) {
            if (form < 2) {
                *indices = form ? shmem_wait_until_any(flags, count, status, SHMEM_CMP_EQ, 1)
                                : shmem_test_any(flags, count, status, SHMEM_CMP_EQ, 1);
                found = *indices != SIZE_MAX;
            } else {
                found = form == 3
                            ? shmem_wait_until_some(flags, count, indices, status, SHMEM_CMP_EQ, 1)
                            : shmem_test_some(flags, count, indices, status, SHMEM_CMP_EQ, 1);
            }
            CHECK(found > 0 || form % 2 == 0);
            for (size_t i = 0; i < found; i++)
                CHECK(flags[indices[i]] == 1 && status[indices[i]]++ == 0);
        }
    }
}

/* Old programs declare their flags volatile. With more PEs than cores, the loop must yield. */
CASE(a_test_loop_lets_a_token_go_round)
{
    volatile long *token = TAKE(long, 1);

    for (long lap = 1; lap <= 50; lap++) {
        if (me == 0)
            shmem_long_atomic_set((long *)token, lap, right);
        while (!shmem_test(token, SHMEM_CMP_GE, lap))
            continue;
        shmem_wait_until(token, SHMEM_CMP_GE, lap);
        CHECK_EQ(*token, lap);
        if (me != 0)
            shmem_long_atomic_set((long *)token, lap, right);
    }
}
