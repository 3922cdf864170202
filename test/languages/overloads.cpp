// The type-generic names as C++ overloads, for every type of the standard's tables.
#include "api/type_tables.h"
#include "check.h"

#include <algorithm>

namespace
{

const int count = 4;
int me, npes, left, right;

// Symmetric, and zero on every PE by the time that it is made.
template <class T> class Block
{
  public:
    explicit Block(int elements) : data(static_cast<T *>(shmem_calloc(elements, sizeof(T)))) {}
    ~Block()
    {
        shmem_free(data);
    }
    T *const data;
};

// Context is no argument or one: each routine has both forms.
template <class T, class... Context> void check_rma(Context... ctx)
{
    const Block<T> block(8 * count);
    const Block<uint64_t> signal(1);
    T *const remote = block.data;
    T mine[count], got[5 * count] = {};

    for (int i = 0; i < count; i++)
        mine[i] = T(10 * me + i + 1);
    shmem_put(ctx..., remote, mine, count, right);
    shmem_put_nbi(ctx..., remote + count, mine, count, right);
    shmem_iput(ctx..., remote + 2 * count, mine, 1, 1, count, right);
    shmem_ibput(ctx..., remote + 3 * count, mine, 2, 2, 2, count / 2, right);
    for (int i = 0; i < count; i++)
        shmem_p(ctx..., remote + 4 * count + i, mine[i], right);
    shmem_put_signal(ctx..., remote + 5 * count, mine, count, signal.data, 1, SHMEM_SIGNAL_ADD,
                     right);
    shmem_put_signal_nbi(ctx..., remote + 6 * count, mine, count, signal.data, 2, SHMEM_SIGNAL_ADD,
                         right);
    shmem_signal_add(ctx..., signal.data, 4, right);
    shmem_barrier_all();
    CHECK_EQ(shmem_signal_fetch(signal.data), 7);
    for (int i = 0; i < 7 * count; i++)
        CHECK(remote[i] == T(10 * left + i % count + 1));

    const T *const source = remote;
    shmem_get(ctx..., got, source, count, right);
    shmem_get_nbi(ctx..., got + count, source, count, right);
    shmem_iget(ctx..., got + 2 * count, source, 1, 1, count, right);
    shmem_ibget(ctx..., got + 3 * count, source, 2, 2, 2, count / 2, right);
    for (int i = 0; i < count; i++)
        got[4 * count + i] = shmem_g(ctx..., source + i, right);
    shmem_barrier_all();
    for (int i = 0; i < 5 * count; i++)
        CHECK(got[i] == mine[i % count]);

    shmem_signal_set(ctx..., signal.data, 9, right);
    CHECK_EQ(shmem_signal_wait_until(signal.data, SHMEM_CMP_NE, 7), 9);
}

template <class T, class... Context> void check_extended_atomics(Context... ctx)
{
    const Block<T> block(1);
    T old = 0;

    shmem_atomic_set(ctx..., block.data, 3, right);
    shmem_quiet();
    CHECK(shmem_atomic_swap(ctx..., block.data, 4, right) == 3);
    shmem_atomic_swap_nbi(ctx..., &old, block.data, 5, right);
    shmem_quiet();
    CHECK(old == 4 && shmem_atomic_fetch(ctx..., block.data, right) == 5);
    shmem_atomic_fetch_nbi(ctx..., &old, block.data, right);
    shmem_quiet();
    CHECK(old == 5);
}

template <class T, class... Context> void check_atomics(Context... ctx)
{
    const Block<T> block(1);
    T old[3];

    shmem_atomic_inc(ctx..., block.data, right);
    shmem_atomic_add(ctx..., block.data, 2, right);
    shmem_quiet();
    CHECK_EQ(shmem_atomic_fetch_inc(ctx..., block.data, right), 3);
    CHECK_EQ(shmem_atomic_fetch_add(ctx..., block.data, 2, right), 4);
    CHECK_EQ(shmem_atomic_compare_swap(ctx..., block.data, 6, 10, right), 6);
    shmem_atomic_fetch_inc_nbi(ctx..., &old[0], block.data, right);
    shmem_quiet();
    shmem_atomic_fetch_add_nbi(ctx..., &old[1], block.data, 2, right);
    shmem_quiet();
    shmem_atomic_compare_swap_nbi(ctx..., &old[2], block.data, 13, 20, right);
    shmem_barrier_all();
    CHECK(old[0] == 10 && old[1] == 11 && old[2] == 13 && *block.data == 20);
}

template <class T, class... Context> void check_bitwise_atomics(Context... ctx)
{
    const Block<T> block(3 * 3);
    T *const words = block.data;
    T old[6];

    std::fill_n(words, 9, T(12));
    shmem_barrier_all();
    shmem_atomic_and(ctx..., words, 10, right);
    shmem_atomic_or(ctx..., words + 1, 10, right);
    shmem_atomic_xor(ctx..., words + 2, 10, right);
    old[0] = shmem_atomic_fetch_and(ctx..., words + 3, 10, right);
    old[1] = shmem_atomic_fetch_or(ctx..., words + 4, 10, right);
    old[2] = shmem_atomic_fetch_xor(ctx..., words + 5, 10, right);
    shmem_atomic_fetch_and_nbi(ctx..., old + 3, words + 6, 10, right);
    shmem_atomic_fetch_or_nbi(ctx..., old + 4, words + 7, 10, right);
    shmem_atomic_fetch_xor_nbi(ctx..., old + 5, words + 8, 10, right);
    shmem_barrier_all();
    CHECK_EQ(std::count(old, old + 6, T(12)), 6);
    for (int i = 0; i < 9; i += 3)
        CHECK(words[i] == 8 && words[i + 1] == 14 && words[i + 2] == 6);
}

template <class T> void check_legacy_atomics()
{
    const Block<T> block(1);

    shmem_set(block.data, 1, right);
    shmem_quiet();
    shmem_inc(block.data, right);
    shmem_add(block.data, 2, right);
    shmem_quiet();
    CHECK_EQ(shmem_finc(block.data, right), 4);
    CHECK_EQ(shmem_fadd(block.data, 2, right), 5);
    CHECK_EQ(shmem_cswap(block.data, 7, 8, right), 7);
    CHECK_EQ(shmem_swap(block.data, 9, right), 8);
    CHECK_EQ(shmem_fetch(block.data, right), 9);
}

template <class T> void check_wait()
{
    const Block<T> block(1);
    volatile T *const word = block.data;

    shmem_p(block.data, 2, right);
    shmem_wait_until(word, SHMEM_CMP_EQ, 2);
    CHECK(shmem_test(block.data, SHMEM_CMP_GT, 1) && !shmem_test(word, SHMEM_CMP_LT, 2));
}

template <class T> void check_wait_sets()
{
    const Block<T> block(2);
    T *const words = block.data;
    const T values[2] = {1, 2};
    size_t indices[2];

    shmem_put(words, values, 2, right);
    shmem_wait_until_all(words, 2, nullptr, SHMEM_CMP_NE, 0);
    shmem_wait_until_all_vector(words, 2, nullptr, SHMEM_CMP_EQ, values);
    CHECK_EQ(shmem_wait_until_any(words, 2, nullptr, SHMEM_CMP_EQ, 2), 1);
    CHECK(shmem_wait_until_any_vector(words, 2, nullptr, SHMEM_CMP_EQ, values) < 2);
    CHECK_EQ(shmem_wait_until_some(words, 2, indices, nullptr, SHMEM_CMP_EQ, 2), 1);
    CHECK(shmem_wait_until_some_vector(words, 2, indices, nullptr, SHMEM_CMP_EQ, values) > 0);
    CHECK_EQ(shmem_test_all(words, 2, nullptr, SHMEM_CMP_EQ, 2), 0);
    CHECK_EQ(shmem_test_all_vector(words, 2, nullptr, SHMEM_CMP_EQ, values), 1);
    CHECK_EQ(shmem_test_any(words, 2, nullptr, SHMEM_CMP_EQ, 1), 0);
    CHECK(shmem_test_any_vector(words, 2, nullptr, SHMEM_CMP_NE, values) == SIZE_MAX);
    CHECK_EQ(shmem_test_some(words, 2, indices, nullptr, SHMEM_CMP_EQ, 2), 1);
    CHECK_EQ(shmem_test_some_vector(words, 2, indices, nullptr, SHMEM_CMP_NE, values), 0);
}

template <class T> void check_collectives()
{
    const shmem_team_t world = SHMEM_TEAM_WORLD;
    const Block<T> from(npes), to(4 * npes + 7);
    T *const source = from.data, *const one = to.data, *const many = to.data + 7;
    int factorial = 1;

    std::fill_n(source, npes, T(me + 1));
    CHECK_EQ(shmem_sync(world), 0);
    CHECK_EQ(shmem_broadcast(world, one, source, 1, npes - 1), 0);
    CHECK_EQ(shmem_min_reduce(world, one + 1, source, 1), 0);
    CHECK_EQ(shmem_max_reduce(world, one + 2, source, 1), 0);
    CHECK_EQ(shmem_sum_reduce(world, one + 3, source, 1), 0);
    CHECK_EQ(shmem_prod_reduce(world, one + 4, source, 1), 0);
    CHECK_EQ(shmem_sum_inscan(world, one + 5, source, 1), 0);
    CHECK_EQ(shmem_sum_exscan(world, one + 6, source, 1), 0);
    CHECK_EQ(shmem_collect(world, many, source, 1), 0);
    CHECK_EQ(shmem_fcollect(world, many + npes, source, 1), 0);
    CHECK_EQ(shmem_alltoall(world, many + 2 * npes, source, 1), 0);
    CHECK_EQ(shmem_alltoalls(world, many + 3 * npes, source, 1, 1, 1), 0);
    for (int pe = 1; pe <= npes; pe++)
        factorial *= pe;
    const int expected[7] = {npes,
                             1,
                             npes,
                             npes * (npes + 1) / 2,
                             factorial,
                             (me + 1) * (me + 2) / 2,
                             me * (me + 1) / 2};
    for (int i = 0; i < 7; i++)
        CHECK(one[i] == T(expected[i]));
    for (int i = 0; i < 4 * npes; i++)
        CHECK(many[i] == T(i % npes + 1));
}

template <class T> void check_bitwise_reductions()
{
    const Block<T> block(4);
    T *const words = block.data;
    const int all = (1 << npes) - 1;

    words[0] = T(1 << me | 64);
    CHECK_EQ(shmem_and_reduce(SHMEM_TEAM_WORLD, words + 1, words, 1), 0);
    CHECK_EQ(shmem_or_reduce(SHMEM_TEAM_WORLD, words + 2, words, 1), 0);
    CHECK_EQ(shmem_xor_reduce(SHMEM_TEAM_WORLD, words + 3, words, 1), 0);
    CHECK_EQ(words[1], npes == 1 ? 65 : 64);
    CHECK_EQ(words[2], all | 64);
    CHECK_EQ(words[3], all | npes % 2 * 64);
}

template <class... Context> void check_remote_operations(Context... ctx)
{
#define RMA(name, T) check_rma<T>(ctx...);
#define EXTENDED(name, T) check_extended_atomics<T>(ctx...);
#define STANDARD(name, T) check_atomics<T>(ctx...);
#define BITWISE(name, T) check_bitwise_atomics<T>(ctx...);
    PASH_RMA_TYPES(RMA)
    PASH_AMO_EXTENDED_TYPES(EXTENDED)
    PASH_AMO_TYPES(STANDARD)
    PASH_AMO_BITWISE_TYPES(BITWISE)
}

} // namespace

int main()
{
    shmem_init();
    me = shmem_my_pe();
    npes = shmem_n_pes();
    left = (me + npes - 1) % npes;
    right = (me + 1) % npes;

    check_remote_operations();
    check_remote_operations(SHMEM_CTX_DEFAULT);
#define LEGACY(name, T) check_legacy_atomics<T>();
#define WAIT(name, T) check_wait<T>();
#define WAIT_SETS(name, T) check_wait_sets<T>();
#define COLLECTIVES(name, T) check_collectives<T>();
#define REDUCTIONS(name, T) check_bitwise_reductions<T>();
    PASH_AMO_LEGACY_TYPES(LEGACY)
    PASH_WAIT_TYPES(WAIT)
    PASH_AMO_TYPES(WAIT_SETS)
    PASH_RMA_TYPES(COLLECTIVES)
    PASH_REDUCE_BITWISE_TYPES(REDUCTIONS)
    shmem_finalize();
}
