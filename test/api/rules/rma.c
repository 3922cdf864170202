/* Puts and gets: sizes, buffer reuse, and progress without the library's being called. */
#include "../cases.h"

#include <sched.h>

enum { LARGEST = (2 << 20) + 3, MARGIN = 16 };

static void check_transfer(char *window, char *buffer, size_t size, size_t skew, bool blocks)
{
    char *remote = window + MARGIN + skew;

    fill_bytes(buffer, size, size + (size_t)me);
    (blocks ? shmem_putmem : shmem_putmem_nbi)(remote, buffer, size, right);
    if (!blocks)
        shmem_quiet();
    memset(buffer, 0, size + 1); /* the source is free again */
    shmem_barrier_all();
    CHECK_THAT(has_bytes(remote, size, size + (size_t)left), "a put of %zu bytes", size);
    CHECK(is_zero(window, MARGIN + skew) && is_zero(remote + size, MARGIN));

    (blocks ? shmem_getmem : shmem_getmem_nbi)(buffer, remote, size, right);
    if (!blocks)
        shmem_quiet();
    CHECK_THAT(has_bytes(buffer, size, size + (size_t)me) && !buffer[size], "a get of %zu bytes",
               size);
    shmem_barrier_all();
    memset(remote, 0, size);
    shmem_barrier_all();
}

CASE(transfers_of_every_length_are_exact)
{
    char *window = take(LARGEST + 3 * MARGIN), *buffer = malloc(LARGEST + MARGIN);
    size_t trial = 0;

    CHECK(buffer);
    for (size_t power = 2; power < LARGEST; power *= power < 65536 ? 2 : 4)
        for (size_t size = power - 1; size <= power + 1; size++, trial++)
            check_transfer(window, buffer + trial % 5, size, trial % 7, trial % 2);
    check_transfer(window, buffer, LARGEST, 1, true);
    free(buffer);
}

CASE(empty_transfers_may_pass_null)
{
    long *word = TAKE(long, 1), one = 1;

    shmem_putmem(NULL, NULL, 0, right);
    shmem_getmem(NULL, NULL, 0, right);
    shmem_long_put_nbi(NULL, NULL, 0, right);
    shmem_long_get_nbi(NULL, NULL, 0, right);
    shmem_long_iput(NULL, NULL, 1, 1, 0, right);
    shmem_long_iget(NULL, NULL, 1, 1, 0, right);
    shmem_long_ibput(NULL, NULL, 2, 2, 2, 0, right);
    shmem_long_ibget(NULL, NULL, 2, 2, 0, 2, right);
    shmem_long_put(word, &one, 0, right);
    shmem_long_get(&one, word, 0, right);
    shmem_barrier_all();
    CHECK(*word == 0 && one == 1);
}

CASE(every_pe_reaches_every_pe)
{
    enum { EACH = 1000 };
    long *table = TAKE(long, npes *EACH), *got = calloc((size_t)npes * EACH, sizeof *got);

    CHECK(got);
    for (int i = 0; i < EACH; i++)
        for (int pe = 0; pe < npes; pe++)
            shmem_long_p(&table[me * EACH + i], (me * EACH + i) * 100 + pe, pe);
    shmem_barrier_all();
    for (int i = 0; i < npes * EACH; i++) {
        CHECK_EQ(table[i], i * 100 + me);
        shmem_long_get_nbi(&got[i], &table[i], 1, i % npes);
    }
    shmem_quiet();
    for (int i = 0; i < npes * EACH; i++)
        CHECK_EQ(got[i], i * 100 + i % npes);
    free(got);
}

static void check_strides(size_t blocks, size_t block, size_t far_stride, size_t near_stride)
{
    int *remote = TAKE(int, blocks *far_stride),
        *local = calloc(blocks * near_stride, sizeof *local);

    CHECK(local);
    for (size_t i = 0; i < blocks * near_stride; i++)
        local[i] = (int)i + me + 1;
    shmem_int_ibput(remote, local, (ptrdiff_t)far_stride, (ptrdiff_t)near_stride, block, blocks,
                    right);
    memset(local, 0, blocks * near_stride * sizeof *local);
    shmem_barrier_all();
    for (size_t i = 0; i < blocks * far_stride; i++) {
        size_t origin = i / far_stride * near_stride + i % far_stride;

        CHECK_EQ(remote[i], i % far_stride < block ? (int)origin + left + 1 : 0);
    }
    shmem_int_ibget(local, remote, (ptrdiff_t)near_stride, (ptrdiff_t)far_stride, block, blocks,
                    right);
    for (size_t i = 0; i < blocks * near_stride; i++)
        CHECK_EQ(local[i], i % near_stride < block ? (int)i + me + 1 : 0);
    free(local);
}

CASE(long_strided_transfers_are_exact)
{
    check_strides(10001, 1, 2, 3);
    check_strides(1001, 7, 7, 9);
    check_strides(1001, 7, 7, 7);
    check_strides(5, 20001, 20002, 30000);
    check_strides(1, 3, 100, 3);
}

/* Waits with no call to the library, as a PE that computes would. */
static void watch(const long *word, long value)
{
    while (__atomic_load_n(word, __ATOMIC_ACQUIRE) != value)
        sched_yield();
}

CASE(the_target_need_not_call_the_library)
{
    enum { SIZE = 300000 };
    char *data = take(SIZE), *buffer = malloc(SIZE);
    long *counter = TAKE(long, 1), *done = TAKE(long, 1);

    CHECK(buffer);
    for (int pe = 1; me == 0 && pe < npes; pe++) {
        fill_bytes(buffer, SIZE, 1);
        shmem_putmem(data, buffer, SIZE, pe);
        shmem_long_atomic_add(counter, 5, pe);
        shmem_quiet();
        CHECK_EQ(shmem_long_atomic_fetch_inc(counter, pe), 5);
        memset(buffer, 0, SIZE);
        shmem_getmem(buffer, data, SIZE, pe);
        CHECK(has_bytes(buffer, SIZE, 1));
        shmem_long_atomic_set(done, 1, pe);
    }
    if (me != 0) {
        watch(done, 1);
        CHECK(has_bytes(data, SIZE, 1) && *counter == 6);
    }
    free(buffer);
}

/* A token goes round the ring, and each PE makes no call after passing it on. */
CASE(a_fenced_put_arrives_with_no_further_call)
{
    enum { COUNT = 100 };
    long *data = TAKE(long, COUNT), *token = TAKE(long, 1);

    for (long lap = 1; lap <= 3; lap++) {
        if (me != 0)
            watch(token, lap);
        for (int i = 0; i < COUNT; i++) {
            CHECK(me == 0 || data[i] == lap);
            shmem_long_p(&data[i], lap, right);
        }
        shmem_fence();
        shmem_long_p(token, lap, right);
        if (me == 0)
            watch(token, lap);
    }
}
