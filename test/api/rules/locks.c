/* Distributed locks. */
#include "../cases.h"

/* The locks lie side by side, between words that must not change. */
CASE(a_lock_excludes_and_fits_one_long)
{
    enum { LOCKS = 3, ROUNDS = 30 };
    long *words = TAKE(long, LOCKS + 2), *counters = TAKE(long, LOCKS);
    volatile long *locks = words + 1;

    for (int round = 0; round < LOCKS * ROUNDS; round++) {
        int which = round % LOCKS, owner = which % npes;

        if (round % 5)
            shmem_set_lock(&locks[which]);
        else
            while (shmem_test_lock(&locks[which]))
                continue;
        /* No quiet: clearing the lock completes the put. */
        shmem_long_p(&counters[which], shmem_long_g(&counters[which], owner) + 1, owner);
        shmem_clear_lock(&locks[which]);
    }
    shmem_barrier_all();
    for (int which = 0; which < LOCKS; which++)
        CHECK_EQ(shmem_long_g(&counters[which], which % npes), ROUNDS * npes);
    CHECK(words[0] == 0 && words[LOCKS + 1] == 0);
}

CASE(test_lock_gives_0_on_success)
{
    long *locks = TAKE(long, 2);

    for (int holder = 0; holder < npes; holder++) {
        if (me == holder) {
            CHECK_EQ(shmem_test_lock(&locks[0]), 0);
            shmem_set_lock(&locks[1]);
        }
        shmem_barrier_all();
        if (me != holder)
            CHECK(shmem_test_lock(&locks[0]) == 1 && shmem_test_lock(&locks[1]) == 1);
        shmem_barrier_all();
        if (me == holder) {
            shmem_clear_lock(&locks[0]);
            shmem_clear_lock(&locks[1]);
        }
        shmem_barrier_all();
    }
}

/* While `holder` has the lock, the others ask for it one after another, `gap` microseconds apart.
 * Tells whether they got it in that order. */
static bool served_in_order(int holder, int direction, unsigned gap)
{
    long *lock = TAKE(long, 1);
    int *turn = TAKE(int, 1), *asked = TAKE(int, 1), *served = TAKE(int, 1), *late = TAKE(int, 2);
    int place = ((me - holder) * direction + npes) % npes;

    if (me == holder)
        shmem_set_lock(lock);
    shmem_barrier_all();
    if (me == holder) {
        for (int next = 1; next < npes; next++) {
            shmem_int_atomic_set(turn, 1, (holder + next * direction + npes) % npes);
            shmem_int_wait_until(asked, SHMEM_CMP_EQ, next);
            usleep(gap);
        }
    } else {
        shmem_int_wait_until(turn, SHMEM_CMP_EQ, 1);
        shmem_int_atomic_inc(asked, holder);
        shmem_set_lock(lock);
    }
    late[0] = shmem_int_atomic_fetch_inc(served, 0) != place;
    shmem_clear_lock(lock);
    CHECK_EQ(shmem_int_sum_reduce(SHMEM_TEAM_WORLD, &late[1], &late[0], 1), 0);
    return late[1] == 0;
}

/* Nothing shows when a PE has joined the queue, so the gap grows until it has had the time. An
 * unfair lock would have to be lucky, within a few tries, for each order. */
CASE_ONCE(a_lock_serves_first_comers_first)
{
    for (int order = 0; order < 2 * npes; order++) {
        unsigned gap = 1000;

        while (!served_in_order(order / 2, order % 2 ? 1 : -1, gap))
            CHECK_THAT((gap *= 4) < 2000000, "PEs got the lock out of order");
    }
}
