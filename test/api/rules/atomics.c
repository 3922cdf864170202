/* Atomicity: neighbours, distant PEs and the owner all work on one word. */
#include "../cases.h"

enum { ROUNDS = 200 };

static shmem_ctx_t context_for(int round)
{
    return round % 2 ? reversed_ctx : SHMEM_CTX_DEFAULT;
}

/* PE 0, as each context numbers it. */
static int owner_for(int round)
{
    return round % 2 ? last : 0;
}

static void complete_all(void)
{
    shmem_ctx_quiet(reversed_ctx);
    shmem_barrier_all();
}

CASE(no_update_is_lost_across_contexts)
{
    long *total = TAKE(long, 1);

    for (int round = 0; round < 50 * ROUNDS; round++) {
        shmem_atomic_add(context_for(round), total, 3, owner_for(round));
        shmem_atomic_inc(context_for(round), total, owner_for(round));
    }
    complete_all();
    CHECK_EQ(shmem_atomic_fetch(total, 0), 4L * 50 * ROUNDS * npes);
}

CASE(every_ticket_is_drawn_once)
{
    int *next = TAKE(int, 1), *drawn = TAKE(int, ROUNDS *npes), tickets[ROUNDS];

    for (int round = 0; round < ROUNDS; round++) {
        if (round % 3)
            shmem_atomic_fetch_inc_nbi(context_for(round), &tickets[round], next, owner_for(round));
        else
            tickets[round] = shmem_atomic_fetch_inc(context_for(round), next, owner_for(round));
    }
    complete_all();
    for (int round = 0; round < ROUNDS; round++) {
        CHECK(tickets[round] >= 0 && tickets[round] < ROUNDS * npes);
        shmem_atomic_inc(&drawn[tickets[round]], 0);
    }
    shmem_barrier_all();
    for (int i = 0; me == 0 && i < ROUNDS * npes; i++)
        CHECK_EQ(drawn[i], 1);
}

CASE(compare_swap_has_one_winner)
{
    int *slots = TAKE(int, ROUNDS), *wins = TAKE(int, 1);

    for (int round = 0; round < ROUNDS; round++)
        if (!shmem_atomic_compare_swap(context_for(round), &slots[round], 0, me + 1,
                                       owner_for(round)))
            shmem_atomic_inc(wins, 0);
    complete_all();
    CHECK_EQ(shmem_atomic_fetch(wins, 0), ROUNDS);
}

CASE(swaps_neither_make_nor_lose_a_value)
{
    double *word = TAKE(double, 1);
    long *balance = TAKE(long, 1), mine = 0;

    for (int round = 0; round < ROUNDS; round++) {
        int value = me * ROUNDS + round + 1;

        mine += value - (long)shmem_atomic_swap(context_for(round), word, value, owner_for(round));
    }
    shmem_atomic_add(balance, mine, 0);
    complete_all();
    CHECK_EQ(shmem_atomic_fetch(balance, 0), (long)shmem_atomic_fetch(word, 0));
}

CASE(bitwise_updates_leave_other_bits_alone)
{
    uint64_t *word = TAKE(uint64_t, 1), bit = (uint64_t)1 << me * 7 % 64;

    for (int round = 0; round < ROUNDS / 4; round++) {
        CHECK(!(shmem_atomic_fetch_or(word, bit, 0) & bit));
        CHECK(shmem_atomic_fetch_and(word, ~bit, 0) & bit);
        CHECK(!(shmem_atomic_fetch_xor(word, bit, 0) & bit));
        shmem_atomic_xor(word, bit, 0);
        shmem_fence();
    }
    shmem_barrier_all();
    CHECK_EQ(*word, 0);
}

/* The owner counts in every other word with plain stores, which a wider atomic would undo. */
CASE(a_32_bit_atomic_touches_four_bytes)
{
    volatile unsigned *words = TAKE(unsigned, 4);
    unsigned rounds = 20 * ROUNDS;

    for (unsigned round = 0; round < rounds; round++) {
        shmem_uint_atomic_add((unsigned *)&words[0], -1U, right);
        shmem_uint_atomic_add((unsigned *)&words[3], -1U, right);
        words[1]++;
        words[2]++;
    }
    shmem_barrier_all();
    CHECK(words[0] == -rounds && words[1] == rounds && words[2] == rounds && words[3] == -rounds);
}
