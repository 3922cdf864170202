/* Signals, alone and with a payload. */
#include "../cases.h"

CASE(a_signal_never_passes_its_payload)
{
    enum { LARGEST = 1 << 20 };
    static char source[LARGEST];
    uint64_t *signal = TAKE(uint64_t, 1), round = 0;

    for (size_t size = 1; size <= LARGEST; size *= 4) {
        for (int blocks = 0; blocks <= 1; blocks++) {
            char *dest = take(size);

            fill_bytes(source, size, ++round);
            if (blocks) {
                shmem_putmem_signal(dest, source, size, signal, round, SHMEM_SIGNAL_SET, right);
                memset(source, 0, size);
            } else {
                shmem_putmem_signal_nbi(dest, source, size, signal, 1, SHMEM_SIGNAL_ADD, right);
            }
            shmem_signal_wait_until(signal, SHMEM_CMP_GE, round);
            CHECK_THAT(has_bytes(dest, size, round), "the signal passed %zu bytes", size);
            shmem_quiet();
        }
    }
}

CASE(an_empty_put_still_signals)
{
    uint64_t *signals = TAKE(uint64_t, 2);

    shmem_putmem_signal(NULL, NULL, 0, &signals[0], UINT64_MAX, SHMEM_SIGNAL_SET, right);
    shmem_long_put_signal_nbi(NULL, NULL, 0, &signals[1], 6, SHMEM_SIGNAL_ADD, right);
    CHECK(shmem_signal_wait_until(&signals[0], SHMEM_CMP_NE, 0) == UINT64_MAX);
    CHECK_EQ(shmem_signal_wait_until(&signals[1], SHMEM_CMP_NE, 0), 6);
}

CASE(signals_from_every_pe_add_up)
{
    enum { ROUNDS = 100 };
    uint64_t *signal = TAKE(uint64_t, 1), total = (uint64_t)npes * ROUNDS * (1 + 2 + 3 + 4 + 5);
    int *data = TAKE(int, npes *ROUNDS);

    for (int round = 0; round < ROUNDS; round++) {
        shmem_int_put_signal(&data[round * npes + me], &npes, 1, signal, 1, SHMEM_SIGNAL_ADD, 0);
        shmem_signal_add(signal, 2, 0);
        (shmem_signal_add)(signal, 3, 0);
        shmem_signal_add(reversed_ctx, signal, 4, last);
        shmem_ctx_signal_add(reversed_ctx, signal, 5, last);
    }
    while (me == 0 && shmem_signal_fetch(signal) != total)
        continue;
    for (int i = 0; me == 0 && i < npes * ROUNDS; i++)
        CHECK_EQ(data[i], npes);
    shmem_ctx_quiet(reversed_ctx);
}

CASE(every_form_of_signal_set_replaces_the_value)
{
    uint64_t *signals = TAKE(uint64_t, 4), value = (uint64_t)1 << 40;

    fill_bytes(signals, 4 * sizeof *signals, 1);
    shmem_barrier_all();
    shmem_signal_set(&signals[0], value + (uint64_t)me, right);
    (shmem_signal_set)(&signals[1], value + (uint64_t)me, right);
    shmem_signal_set(reversed_ctx, &signals[2], value + (uint64_t)me, reversed(right));
    shmem_ctx_signal_set(reversed_ctx, &signals[3], value + (uint64_t)me, reversed(right));
    shmem_ctx_quiet(reversed_ctx);
    shmem_barrier_all();
    for (int i = 0; i < 4; i++)
        CHECK_EQ(shmem_signal_fetch(&signals[i]), value + (uint64_t)left);
}

/* The signal keeps changing, so a second look at it would often give a value that fails. */
CASE(signal_wait_until_returns_the_value_that_satisfied_it)
{
    uint64_t *signal = TAKE(uint64_t, 1);
    int *done = TAKE(int, 1);

    if (me == last) {
        for (int round = 0; round < 5000; round++) {
            shmem_signal_set(signal, round % 2 ? 77 : 3, 0);
            shmem_fence();
        }
        shmem_int_atomic_set(done, 1, 0);
    }
    if (me == 0) {
        do
            CHECK_EQ(shmem_signal_wait_until(signal, SHMEM_CMP_GT, 10), 77);
        while (!shmem_int_test(done, SHMEM_CMP_EQ, 1));
    }
}
