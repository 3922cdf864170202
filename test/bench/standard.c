/* The kernels that every contender runs: OpenSHMEM 1.4 calls only. Where two PEs take part, PE 0
 * is the origin, and PE 1 waits in the harness's barrier. */
#include "collectives.h"

#include <stdint.h>

enum {
    TABLE_BITS = 16,
    TABLE_LONGS = 1 << TABLE_BITS,
    GETS_TO_A_QUIET = 4096,
    STRIDED_LONGS = 1024,
    DEST_STRIDE = 2,
    SOURCE_STRIDE = 3,
};

/* What the small operations aim at. */
struct targets {
    _Alignas(128) long word;
    _Alignas(128) long lock;
    _Alignas(128) long table[TABLE_LONGS];
};

/* An active-set collective's work space for one turn. */
struct work {
    _Alignas(128) long sum_sync[SHMEM_REDUCE_SYNC_SIZE];
    _Alignas(128) long broadcast_sync[SHMEM_BCAST_SYNC_SIZE];
    _Alignas(128) long alltoall_sync[SHMEM_ALLTOALL_SYNC_SIZE];
    _Alignas(128) long sum[MIB_LONGS / 2 + SHMEM_REDUCE_MIN_WRKDATA_SIZE];
};

static struct targets *heap_targets, *targets;
static struct work *work;
/* The sum of all that the origin fetched. */
static unsigned long fetched;

static void clear_sync(long *sync, size_t bytes)
{
    for (size_t i = 0; i < bytes / sizeof *sync; i++)
        sync[i] = SHMEM_SYNC_VALUE;
}

void bench_allocate(void)
{
    allocate_buffers();
    heap_targets = bench_heap(sizeof *heap_targets);
    work = bench_heap(2 * sizeof *work);
    for (struct work *turn = work; turn < work + 2; turn++) {
        clear_sync(turn->sum_sync, sizeof turn->sum_sync);
        clear_sync(turn->broadcast_sync, sizeof turn->broadcast_sync);
        clear_sync(turn->alltoall_sync, sizeof turn->alltoall_sync);
    }
}

static void aim_at(struct targets *chosen)
{
    targets = chosen;
    targets->word = 0;
    for (long i = 0; i < TABLE_LONGS; i++)
        targets->table[i] = pattern(bench_me, i);
    fetched = 0;
    mistakes = 0;
}

static void use_heap(void)
{
    aim_at(heap_targets);
}

static void use_static(void)
{
#ifdef BENCH_BARE /* to the hardware, shared pages are all alike */
    aim_at(heap_targets);
#else
    static struct targets static_targets;
    aim_at(&static_targets);
#endif
}

static inline long random_index(uint64_t *state)
{
    return bench_random(state, TABLE_BITS);
}

static bool table_is_as_prepared(void)
{
    for (long i = 0; i < TABLE_LONGS; i++)
        mistakes += targets->table[i] != pattern(bench_me, i);
    return mistakes == 0;
}

/* An operation is one way. */
static void run_ping_pong(long count)
{
    long *const ball = &targets->word;
    const int me = bench_me;
    for (long i = 1; me < 2 && i <= count / 2; i++) {
        if (me == 0)
            shmem_long_p(ball, i, 1);
        shmem_long_wait_until(ball, SHMEM_CMP_EQ, i);
        if (me == 1)
            shmem_long_p(ball, i, 0);
    }
}

static bool check_ping_pong(long count)
{
    return bench_me > 1 || targets->word == count / 2;
}

static void run_get(long count)
{
    if (bench_me != 0)
        return;
    const long *const word = targets->table;
    unsigned long sum = 0;
    for (long i = 0; i < count; i++)
        sum += (unsigned long)shmem_long_g(word, 1);
    fetched = sum;
}

static bool check_get(long count)
{
    return bench_me != 0 || fetched == (unsigned long)count * (unsigned long)pattern(1, 0);
}

static void run_fetch_add(long count)
{
    if (bench_me != 0)
        return;
    long *const word = &targets->word;
    long wrong = 0;
    for (long i = 0; i < count; i++)
        wrong += shmem_long_atomic_fetch_add(word, 1, 1) != i;
    mistakes = wrong;
}

static bool check_fetch_add(long count)
{
    return mistakes == 0 && targets->word == (bench_me == 1 ? count : 0);
}

/* Every PE makes count operations, at the same time. */
static void run_random_add(long count)
{
    long *const table = targets->table;
    const int next = (bench_me + 1) % bench_pes;
    uint64_t state = (uint64_t)next;
    for (long i = 0; i < count; i++)
        shmem_long_atomic_add(&table[random_index(&state)], 1, next);
    shmem_quiet();
}

static bool check_random_add(long count)
{
    uint64_t state = (uint64_t)bench_me;
    for (long i = 0; i < count; i++)
        targets->table[random_index(&state)]--;
    return table_is_as_prepared();
}

/* Puts are unordered, so the value depends on the place alone. */
static void run_random_put(long count)
{
    if (bench_me != 0)
        return;
    long *const table = targets->table;
    uint64_t state = 0;
    for (long i = 0; i < count; i++) {
        const long index = random_index(&state);
        shmem_long_p(&table[index], ~index, 1);
    }
    shmem_quiet();
}

static bool check_random_put(long count)
{
    static bool written[TABLE_LONGS];
    memset(written, 0, sizeof written);
    uint64_t state = 0;
    for (long i = 0; bench_me == 1 && i < count; i++)
        written[random_index(&state)] = true;
    for (long i = 0; i < TABLE_LONGS; i++)
        mistakes += targets->table[i] != (written[i] ? ~i : pattern(bench_me, i));
    return mistakes == 0;
}

static void run_random_get(long count)
{
    if (bench_me != 0)
        return;
    const long *const table = targets->table;
    long *const values = dest;
    uint64_t state = 0;
    unsigned long sum = 0;
    for (long done = 0; done < count; done += GETS_TO_A_QUIET) {
        for (long i = 0; i < GETS_TO_A_QUIET; i++)
            shmem_long_get_nbi(&values[i], &table[random_index(&state)], 1, 1);
        shmem_quiet();
        for (long i = 0; i < GETS_TO_A_QUIET; i++)
            sum += (unsigned long)values[i];
    }
    fetched = sum;
}

static bool check_random_get(long count)
{
    uint64_t state = 0;
    unsigned long sum = 0;
    for (long i = 0; bench_me == 0 && i < count; i++)
        sum += (unsigned long)pattern(1, random_index(&state));
    return fetched == sum;
}

static void run_put_mib(long count)
{
    for (long i = 1; bench_me == 0 && i <= count; i++) {
        source[0] = pattern(0, i);
        shmem_putmem(dest, source, MIB_LONGS * sizeof(long), 1);
        shmem_quiet();
    }
}

static bool check_put_mib(long count)
{
    return bench_me != 1 || check_broadcast(count);
}

static void run_strided_put(long count)
{
    for (long i = 1; bench_me == 0 && i <= count; i++) {
        source[0] = pattern(0, i);
        shmem_long_iput(dest, source, DEST_STRIDE, SOURCE_STRIDE, STRIDED_LONGS, 1);
        shmem_quiet();
    }
}

static bool check_strided_put(long count)
{
    for (long i = 0; bench_me == 1 && i < STRIDED_LONGS; i++) {
        mistakes += dest[i * DEST_STRIDE] != pattern(0, i ? i * SOURCE_STRIDE : count);
        mistakes += dest[i * DEST_STRIDE + 1] != 0;
    }
    return mistakes == 0;
}

static void run_barrier(long count)
{
    run_rendezvous(count, shmem_barrier_all);
}

/* Every PE takes the lock count times. */
static void run_lock(long count)
{
    long *const lock = &targets->lock;
    long *const counter = &targets->word;
    for (long i = 0; i < count; i++) {
        shmem_set_lock(lock);
        shmem_long_p(counter, shmem_long_g(counter, 0) + 1, 0);
        shmem_clear_lock(lock);
    }
}

static bool check_lock(long count)
{
    return bench_me != 0 || targets->word == count * bench_pes;
}

static void call_sum(long *to, const long *from, int longs, long turn)
{
    shmem_long_sum_to_all(to, from, longs, 0, 0, bench_pes, work[turn].sum, work[turn].sum_sync);
}

static void call_broadcast(long *to, const long *from, size_t longs)
{
    shmem_broadcast64(to, from, longs, 0, 0, 0, bench_pes, work->broadcast_sync);
}

static void call_alltoall(long *to, const long *from, size_t longs, long turn)
{
    shmem_alltoall64(to, from, longs, 0, 0, bench_pes, work[turn].alltoall_sync);
}

const struct bench_kernel bench_kernels[] = {
    {.name = "ping-pong", use_heap, run_ping_pong, check_ping_pong, 2},
    {.name = "get", use_heap, run_get, check_get},
    {.name = "get-static", use_static, run_get, check_get},
    {.name = "fetch-add", use_heap, run_fetch_add, check_fetch_add},
    {.name = "random-add", use_heap, run_random_add, check_random_add},
    {.name = "random-put", use_heap, run_random_put, check_random_put},
    {.name = "random-get", use_heap, run_random_get, check_random_get, GETS_TO_A_QUIET},
    {.name = "put-1m", prepare_buffers, run_put_mib, check_put_mib},
    {.name = "strided-put", prepare_buffers, run_strided_put, check_strided_put},
    {.name = "barrier", prepare_buffers, run_barrier, check_no_mistakes},
    {.name = "sum-one", prepare_buffers, run_sum_one, check_no_mistakes},
    {.name = "sum-8k", prepare_buffers, run_sum, check_sum, .size = PAIR_LONGS},
    {.name = "sum-1m", prepare_buffers, run_sum, check_sum, .size = MIB_LONGS},
    {.name = "broadcast-1m", prepare_buffers, run_broadcast, check_broadcast},
    {.name = "alltoall-8k", prepare_buffers, run_alltoall, check_alltoall},
    {.name = "lock", use_heap, run_lock, check_lock},
    {.name = NULL},
};
