#include "core/rma.h"

#include "core/job.h"
#include "core/progress.h"
#include "core/region.h"
#include "core/relay.h"
#include "core/segment.h"
#include "core/space.h"
#include "core/staging.h"
#include "core/wait.h"
#include "transports/shm/apply.h"
#include "util/error.h"
#include "util/settings.h"

bool pash_native_atomics;
void (*pash_quiet_observer)(const struct pash_ctx *ctx, int pe);

static void apply_to_space_or_region(const struct pash_op *op)
{
    const int error =
        pash_segment_is_space(op->remote.segment) ? pash_space_apply(op) : pash_region_apply(op);
    if (error && (op->flags & PASH_OP_FALLIBLE))
        op->completion->error = error;
    else if (error)
        pash_fatal("an operation on PE %d outlived its space; quiet every context that uses a "
                   "space before shmemx_space_destroy",
                   op->pe);
}

/* False if only the network reaches the memory. */
static bool apply_data(const struct pash_op *op)
{
    if (op->kind == PASH_OP_ATOMIC && pash_native_atomics && !(op->flags & PASH_OP_CPU_ATOMIC) &&
        !pash_segment_is_read_only(op->remote.segment))
        return false;
    if (PASH_UNLIKELY(op->remote.segment >= PASH_FIXED_SEGMENTS)) {
        apply_to_space_or_region(op);
        return true;
    }
    void *target = pash_view(op->remote, op->pe);
    if (target)
        pash_apply(op, target);
    else if (pash_is_neighbour(op->pe))
        (void)pash_relay(op); /* these segments never go */
    else
        return false;
    return true;
}

bool pash_apply_on_host(struct pash_op *op)
{
    if (!pash_is_neighbour(op->pe) && op->remote.segment != PASH_SEGMENT_CONSTANT)
        return false;
    if (op->bytes > 0 && !apply_data(op))
        return false;
    if (!(op->flags & PASH_OP_SIGNAL))
        return true;

    op->kind = PASH_OP_ATOMIC;
    op->flags &= (uint8_t)~PASH_OP_SIGNAL;
    op->remote = op->signal;
    op->local = NULL;
    op->bytes = sizeof(uint64_t);
    /* For a signal that the provider applies: pairs with the acquire of whoever waits for it. */
    atomic_thread_fence(memory_order_release);
    return apply_data(op);
}

void pash_post(struct pash_ctx *ctx, struct pash_op *op)
{
    if (PASH_UNLIKELY(atomic_load_explicit(&pash_cuda_spaces, memory_order_relaxed)) &&
        pash_post_with_gpu(ctx, op))
        return;
    pash_post_plain(ctx, op);
}

void pash_post_plain(struct pash_ctx *ctx, struct pash_op *op)
{
    if (!pash_settings.delay.is_set && pash_apply_on_host(op))
        return;
    if (PASH_LIKELY(pash_transport->post(ctx->channel, op)))
        return;
    struct pash_waiter waiter = PASH_WAITER(PASH_NO_PEER, NULL);
    do
        pash_wait_step(&waiter);
    while (!pash_transport->post(ctx->channel, op));
    pash_wait_end(&waiter);
}

void pash_post_and_wait(struct pash_ctx *ctx, struct pash_op *op)
{
    struct pash_completion completion = {0};
    op->completion = &completion;
    pash_post(ctx, op);
    op->completion = NULL;
    if (!pash_completion_done(&completion))
        pash_wait_for(&completion);
}

static void post_transfer(struct pash_ctx *ctx, enum pash_op_kind kind, int pe,
                          struct pash_address remote, const void *local, size_t bytes,
                          struct pash_completion *completion)
{
    if (bytes > 0)
        pash_post(ctx, &(struct pash_op){.kind = (uint8_t)kind,
                                         .pe = pe,
                                         .remote = remote,
                                         .local = (void *)local,
                                         .bytes = bytes,
                                         .completion = completion});
}

void pash_put(struct pash_ctx *ctx, int pe, struct pash_address dest, const void *source,
              size_t bytes, struct pash_completion *completion)
{
    post_transfer(ctx, PASH_OP_PUT, pe, dest, source, bytes, completion);
}

void pash_get(struct pash_ctx *ctx, int pe, void *dest, struct pash_address source, size_t bytes,
              struct pash_completion *completion)
{
    post_transfer(ctx, PASH_OP_GET, pe, source, dest, bytes, completion);
}

void pash_put_notify(struct pash_ctx *ctx, int pe, struct pash_address dest, const void *source,
                     size_t bytes, struct pash_address word, enum pash_amo amo, uint64_t operand,
                     struct pash_completion *completion)
{
    pash_post(ctx, &(struct pash_op){.kind = PASH_OP_PUT,
                                     .amo = (uint8_t)amo,
                                     .flags = PASH_OP_SIGNAL | PASH_OP_CPU_ATOMIC,
                                     .pe = pe,
                                     .remote = bytes > 0 ? dest : word,
                                     .local = (void *)source,
                                     .bytes = bytes,
                                     .operand = operand,
                                     .completion = completion,
                                     .signal = word});
}

static struct pash_op own_word_op(int pe, struct pash_address word, enum pash_amo amo,
                                  uint64_t operand)
{
    struct pash_op op = pash_atomic_op(pe, word, sizeof operand, amo, operand);
    op.flags = PASH_OP_CPU_ATOMIC;
    return op;
}

void pash_notify(struct pash_ctx *ctx, int pe, struct pash_address word, enum pash_amo amo,
                 uint64_t operand)
{
    struct pash_op op = own_word_op(pe, word, amo, operand);
    pash_post(ctx, &op);
}

uint64_t pash_fetch_word(int pe, struct pash_address word, enum pash_amo amo, uint64_t operand,
                         uint64_t compare)
{
    uint64_t old = 0;
    struct pash_op op = own_word_op(pe, word, amo, operand);
    op.local = &old;
    op.compare = compare;
    pash_post_and_wait(pash_internal_ctx, &op);
    return old;
}

void pash_fence(struct pash_ctx *ctx)
{
    /* Pairs with the acquire in the target's wait or test. */
    atomic_thread_fence(memory_order_release);
    /* A store to a neighbour would pass an atomic that is still on its way through the provider. */
    if (pash_native_atomics)
        pash_quiet(ctx, PASH_EVERY_PE);
    else if (ctx->channel)
        pash_transport->fence(ctx->channel);
}

void pash_quiet_start(struct pash_ctx *ctx, int pe, struct pash_completion *completion)
{
    if (PASH_UNLIKELY(pash_quiet_observer))
        pash_quiet_observer(ctx, pe);
    /* Pairs with the same fence in other PEs: stores to neighbours precede later loads too. */
    atomic_thread_fence(memory_order_seq_cst);
    if (ctx->channel)
        pash_transport->flush(ctx->channel, pe, completion);
}

void pash_quiet(struct pash_ctx *ctx, int pe)
{
    struct pash_completion completion = {0};
    pash_quiet_start(ctx, pe, &completion);
    if (!pash_completion_done(&completion))
        pash_wait_for(&completion);
}
