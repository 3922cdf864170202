/* An MCS queue lock in one long; test/models/lock.pml checks the protocol. The first half, on the
 * lock's home PE, is the tail of the queue. The second half, on every PE, is its queue node. PEs
 * are stored plus one, so that zero is a free lock. */
#include "core/lock.h"

#include "core/job.h"
#include "core/rma.h"
#include "core/segment.h"
#include "core/wait.h"
#include "transports/shm/apply.h"
#include "util/settings.h"

_Static_assert(sizeof(long) == 2 * sizeof(uint32_t), "a lock is two words");

#define IN_USE (UINT32_C(1) << 31) /* one of this PE's threads holds or awaits the lock */
#define GRANTED (UINT32_C(1) << 30)
#define SUCCESSOR (GRANTED - 1)

static uint32_t me(void)
{
    return (uint32_t)pash_job.pe + 1;
}

/* Spreads an array of locks over the PEs. */
int pash_lock_home(struct pash_address lock)
{
    return pash_job.one_image && lock.segment < PASH_FIXED_SEGMENTS
               ? (int)(lock.offset / sizeof(long) % (size_t)pash_job.npes)
               : pash_segment_first_pe(lock.segment);
}

static struct pash_address node_of(struct pash_address lock)
{
    return pash_address_add(lock, sizeof(uint32_t));
}

static struct pash_op word_op(int pe, struct pash_address word, enum pash_amo amo, uint32_t operand)
{
    return (struct pash_op){.kind = PASH_OP_ATOMIC,
                            .amo = (uint8_t)amo,
                            .pe = pe,
                            .remote = word,
                            .bytes = sizeof operand,
                            .operand = operand};
}

/* A contended lock is a chain of such steps, so a mapped word skips the routing. */
static uint32_t *mapped_word(int pe, struct pash_address word)
{
    if (pash_native_atomics || pash_settings.delay.is_set || word.segment >= PASH_FIXED_SEGMENTS)
        return NULL;
    char *base = pash_segments[word.segment].views[pe];
    return base ? (void *)(base + word.offset) : NULL;
}

PASH_INLINE uint32_t fetch(int pe, struct pash_address word, enum pash_amo amo, uint32_t operand,
                           uint32_t compare)
{
    uint32_t *mapped = mapped_word(pe, word);
    if (mapped)
        return pash_amo32(mapped, amo, operand, compare, true);
    uint32_t old = 0;
    struct pash_op op = word_op(pe, word, amo, operand);
    op.local = &old;
    op.compare = compare;
    pash_post_and_wait(pash_internal_ctx, &op);
    return old;
}

/* The other PE waits for these bits before it touches its node again, so we need not. */
static void mark_node(uint32_t owner, struct pash_address lock, uint32_t bits)
{
    uint32_t *mapped = mapped_word((int)owner - 1, node_of(lock));
    if (mapped) {
        (void)pash_amo32(mapped, PASH_AMO_ADD, bits, 0, false);
        return;
    }
    struct pash_op op = word_op((int)owner - 1, node_of(lock), PASH_AMO_ADD, bits);
    pash_post(pash_internal_ctx, &op);
}

static uint32_t read_node(const uint32_t *node)
{
    /* Pairs with the release of the atomic in mark_node. */
    return __atomic_load_n(node, __ATOMIC_ACQUIRE);
}

static uint32_t await_node(struct pash_address lock, uint32_t bits, int peer)
{
    const uint32_t *node = pash_view(node_of(lock), pash_job.pe);
    struct pash_waiter waiter = PASH_WAITER(peer, pash_view(lock, pash_job.pe));
    uint32_t seen = 0;
    while (!((seen = read_node(node)) & bits))
        pash_wait_step(&waiter);
    pash_wait_end(&waiter);
    return seen & bits;
}

static bool claim_node(struct pash_address lock)
{
    return fetch(pash_job.pe, node_of(lock), PASH_AMO_COMPARE_SWAP, IN_USE, 0) == 0;
}

static void release_node(struct pash_address lock)
{
    uint32_t *mapped = mapped_word(pash_job.pe, node_of(lock));
    if (mapped)
        (void)pash_amo32(mapped, PASH_AMO_SET, 0, 0, false);
    else
        (void)fetch(pash_job.pe, node_of(lock), PASH_AMO_SET, 0, 0);
}

bool pash_lock_set(struct pash_address lock, bool threaded)
{
    struct pash_waiter waiter = PASH_WAITER(PASH_NO_PEER, pash_view(lock, pash_job.pe));
    while (!claim_node(lock)) {
        if (!threaded)
            return false;
        pash_wait_step(&waiter);
    }
    pash_wait_end(&waiter);

    const uint32_t predecessor = fetch(pash_lock_home(lock), lock, PASH_AMO_SET, me(), 0);
    if (predecessor) {
        mark_node(predecessor, lock, me());
        (void)await_node(lock, GRANTED, (int)predecessor - 1);
    }
    return true;
}

bool pash_lock_try(struct pash_address lock)
{
    if (!claim_node(lock))
        return false;
    if (fetch(pash_lock_home(lock), lock, PASH_AMO_COMPARE_SWAP, me(), 0) == 0)
        return true;
    release_node(lock);
    return false;
}

bool pash_lock_clear(struct pash_address lock)
{
    const uint32_t node = read_node(pash_view(node_of(lock), pash_job.pe));
    uint32_t successor = node & SUCCESSOR;

    if (!(node & IN_USE))
        return false;
    if (!successor && fetch(pash_lock_home(lock), lock, PASH_AMO_COMPARE_SWAP, 0, me()) != me())
        successor = await_node(lock, SUCCESSOR, PASH_NO_PEER);
    if (successor)
        mark_node(successor, lock, GRANTED);
    release_node(lock);
    return true;
}
