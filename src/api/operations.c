/* Checks the user's puts, gets, atomics and signals, and posts them. */
#include "api/arguments.h"
#include "api/direct.h"
#include "api/untyped.h"
#include "core/ops/route.h"
#include "diag/quick.h"
#include "util/settings.h"

static void submit(struct pash_ctx *ctx, struct pash_op *op, bool blocking)
{
    op->flags |= atomic_load_explicit(&ctx->op_flags, memory_order_relaxed);
    pash_check_segment_on(op->remote, op->pe);
    PASH_DIAG(pash_diag_operation(ctx, op, blocking ? PASH_BLOCKS : PASH_UNTIL_QUIET));
    if (blocking)
        pash_post_and_wait(ctx, op);
    else
        pash_post(ctx, op);
    pash_allow_cancel();
}

/* Sets the two ends of a put or get, the remote one reaching over `span` bytes. */
static void set_ends(struct pash_op *op, void *dest, const void *source, size_t span)
{
    if (op->kind == PASH_OP_PUT) {
        op->remote = pash_checked_remote("dest", dest, span, true);
        op->local = (void *)source;
    } else {
        op->remote = pash_checked_remote("source", source, span, false);
        op->local = dest;
    }
    pash_check_buffer(op->kind == PASH_OP_PUT ? "source" : "dest", op->local, op->bytes);
}

/* NOLINTNEXTLINE(misc-redundant-expression): they are equal at present */
_Static_assert(PASH_QUICK_LEAST_SEGMENT >= PASH_DIRECT_LEAST_SEGMENT, "pash_direct_view needs it");

/* Under the checks or the profile, this stands in for the inlined path. */
struct quick_call {
    void *view;                /* of the remote end */
    struct pash_counts *timer; /* set if the call is being timed */
};

/* False, with nothing counted, if the call must take the long way. */
PASH_INLINE bool quick_begin(struct quick_call *call, unsigned open_pes, shmem_ctx_t handle,
                             const void *remote, const void *local, size_t bytes, int pe)
{
    struct pash_caller *caller = pash_own_caller;
    if (PASH_UNLIKELY(!caller ||
                      !pash_direct_view(open_pes, handle, remote, bytes, pe, &call->view)))
        return false;
    const struct pash_ctx *ctx = handle == SHMEM_CTX_DEFAULT
                                     ? NULL
                                     : pash_handles_find(&pash_contexts.table, (uintptr_t)handle);
    if (pash_settings.check && !pash_quick_passes(caller, ctx, remote, local, bytes))
        return false;

    call->timer = NULL;
    if (!pash_settings.profile)
        return true;
    if (PASH_UNLIKELY(!caller->counts))
        return false;
    const int target = ctx ? pash_pe_set_at(&ctx->pes, pe) : pe;
    if (PASH_LIKELY(pash_quick_count(caller->counts, target, bytes)))
        return true;
    call->timer = caller->counts;
    return pash_quick_time(caller->counts, target, bytes);
}

PASH_INLINE void quick_end(const struct quick_call *call)
{
    if (PASH_UNLIKELY(call->timer))
        pash_counts_leave(call->timer);
}

static __attribute__((noinline)) bool quick_transfer(bool is_put, shmem_ctx_t handle, void *dest,
                                                     const void *source, size_t bytes, int pe)
{
    struct quick_call call;
    const void *local = is_put ? source : dest;
    if (!local || bytes == 0 || bytes >= PASH_LONG_TRANSFER ||
        !quick_begin(&call, pash_quick.rma_pes, handle, is_put ? dest : source, local, bytes, pe))
        return false;
    pash_copy(is_put ? call.view : dest, is_put ? source : call.view, bytes);
    pash_after_get();
    quick_end(&call);
    return true;
}

PASH_INLINE void transfer(enum pash_op_kind kind, bool blocking, shmem_ctx_t handle, void *dest,
                          const void *source, size_t count, size_t size, int pe)
{
    /* The checks keep a record of each non-blocking put. */
    if (PASH_UNLIKELY(pash_diag_on) && count < PASH_LONG_TRANSFER &&
        (blocking || kind == PASH_OP_GET || !pash_settings.check) &&
        quick_transfer(kind == PASH_OP_PUT, handle, dest, source, count * size, pe))
        return;
    PASH_SCOPE();
    struct pash_ctx *ctx = pash_checked_ctx(handle);
    struct pash_op op = {.kind = (uint8_t)kind,
                         .pe = pash_checked_pe(ctx, pe),
                         .bytes = pash_checked_bytes(count, size)};
    if (op.bytes == 0)
        return;
    set_ends(&op, dest, source, op.bytes);
    submit(ctx, &op, blocking);
}

void pash_api_put(shmem_ctx_t handle, void *dest, const void *source, size_t count, size_t size,
                  int pe)
{
    transfer(PASH_OP_PUT, true, handle, dest, source, count, size, pe);
}

void pash_api_put_nbi(shmem_ctx_t handle, void *dest, const void *source, size_t count, size_t size,
                      int pe)
{
    transfer(PASH_OP_PUT, false, handle, dest, source, count, size, pe);
}

void pash_api_get(shmem_ctx_t handle, void *dest, const void *source, size_t count, size_t size,
                  int pe)
{
    transfer(PASH_OP_GET, true, handle, dest, source, count, size, pe);
}

void pash_api_get_nbi(shmem_ctx_t handle, void *dest, const void *source, size_t count, size_t size,
                      int pe)
{
    transfer(PASH_OP_GET, false, handle, dest, source, count, size, pe);
}

void pash_api_strided(enum pash_op_kind kind, shmem_ctx_t handle, void *dest, const void *source,
                      ptrdiff_t dst, ptrdiff_t sst, size_t block, size_t blocks, size_t size,
                      int pe)
{
    PASH_SCOPE();
    struct pash_ctx *ctx = pash_checked_ctx(handle);
    struct pash_op op = {.kind = (uint8_t)kind, .pe = pash_checked_pe(ctx, pe)};
    if (block == 0 || blocks == 0)
        return;

    const bool is_put = kind == PASH_OP_PUT;
    const size_t dest_span = pash_checked_span("dst", dst, block, blocks, size);
    const size_t source_span = pash_checked_span("sst", sst, block, blocks, size);
    op.bytes = block * blocks * size;
    set_ends(&op, dest, source, is_put ? dest_span : source_span);
    if (dest_span > op.bytes || source_span > op.bytes) {
        op.flags = PASH_OP_STRIDED;
        op.bytes = block * size;
        op.blocks = blocks;
        op.remote_stride = (size_t)(is_put ? dst : sst) * size;
        op.local_stride = (size_t)(is_put ? sst : dst) * size;
    }
    submit(ctx, &op, true);
}

void pash_api_put_signal(bool blocking, shmem_ctx_t handle, void *dest, const void *source,
                         size_t count, size_t size, uint64_t *sig_addr, uint64_t signal, int sig_op,
                         int pe)
{
    PASH_SCOPE();
    struct pash_ctx *ctx = pash_checked_ctx(handle);
    if (sig_op != SHMEM_SIGNAL_SET && sig_op != SHMEM_SIGNAL_ADD)
        pash_fatal("the signal operator sig_op is %d; use SHMEM_SIGNAL_SET or SHMEM_SIGNAL_ADD",
                   sig_op);
    struct pash_op op = {.kind = PASH_OP_PUT,
                         .amo = sig_op == SHMEM_SIGNAL_SET ? PASH_AMO_SET : PASH_AMO_ADD,
                         .flags = PASH_OP_SIGNAL,
                         .pe = pash_checked_pe(ctx, pe),
                         .bytes = pash_checked_bytes(count, size),
                         .operand = signal,
                         .signal = pash_checked_word("sig_addr", sig_addr, sizeof *sig_addr)};
    pash_check_segment_on(op.signal, op.pe);
    if (op.bytes > 0)
        set_ends(&op, dest, source, op.bytes);
    else
        op.remote = op.signal;
    submit(ctx, &op, blocking);
}

static __attribute__((noinline)) bool quick_atomic(shmem_ctx_t handle, const void *dest,
                                                   size_t size, int pe, enum pash_amo amo,
                                                   uint64_t operand, uint64_t compare, void *fetch)
{
    struct quick_call call;
    if ((uintptr_t)dest & (size - 1) ||
        !quick_begin(&call, pash_quick.atomic_pes, handle, dest, fetch, size, pe))
        return false;
    pash_apply_amo(call.view, size, amo, operand, compare, fetch);
    quick_end(&call);
    return true;
}

void pash_api_atomic(shmem_ctx_t handle, const void *dest, size_t size, int pe, enum pash_amo amo,
                     uint64_t operand, uint64_t compare, enum pash_fetching fetching, void *fetch)
{
    if (PASH_UNLIKELY(pash_diag_on) && (fetch || fetching == PASH_NO_FETCH) &&
        quick_atomic(handle, dest, size, pe, amo, operand, compare, fetch))
        return;
    PASH_SCOPE();
    struct pash_ctx *ctx = pash_checked_ctx(handle);
    struct pash_op op = {.kind = PASH_OP_ATOMIC,
                         .amo = (uint8_t)amo,
                         .pe = pash_checked_pe(ctx, pe),
                         .local = fetch,
                         .bytes = size,
                         .operand = operand,
                         .compare = compare};
    if (amo == PASH_AMO_READ) {
        op.remote = pash_checked_symmetric("source", dest, size);
        pash_check_aligned("source", dest, size);
    } else {
        op.remote = pash_checked_word("dest", dest, size);
    }
    if (fetching == PASH_FETCH_NBI)
        pash_check_buffer("fetch", fetch, size);
    submit(ctx, &op, fetching == PASH_FETCH_BLOCKING);
}

static __attribute__((noinline)) void update(const void *dest, uint64_t operand, int pe,
                                             shmem_ctx_t handle, size_t size, enum pash_amo amo)
{
    pash_api_atomic(handle, dest, size, pe, amo, operand, 0, PASH_NO_FETCH, NULL);
}

static __attribute__((noinline)) void warm_and_update(const void *dest, uint64_t operand, int pe,
                                                      size_t size, enum pash_amo amo)
{
    pash_quick_warm(pe, size);
    update(dest, operand, pe, SHMEM_CTX_DEFAULT, size, amo);
}

/* Every call here is a tail call, so that the profile's path needs no stack frame. */
PASH_INLINE void tally_and_update(const void *dest, uint64_t operand, int pe, size_t size,
                                  enum pash_amo amo)
{
    void *view = NULL;
    if ((uintptr_t)dest % size ||
        !pash_direct_view(pash_quick.tally_pes, SHMEM_CTX_DEFAULT, dest, size, pe, &view))
        update(dest, operand, pe, SHMEM_CTX_DEFAULT, size, amo);
    else if (PASH_UNLIKELY(!pash_quick_tally(pe)))
        warm_and_update(dest, operand, pe, size, amo);
    else if (PASH_LIKELY(amo == PASH_AMO_ADD))
        pash_apply_amo(view, size, PASH_AMO_ADD, operand, 0, NULL);
    else
        pash_apply_amo(view, size, amo, operand, 0, NULL);
}

static __attribute__((noinline)) void tally_and_update32(const void *dest, uint64_t operand, int pe,
                                                         enum pash_amo amo)
{
    tally_and_update(dest, operand, pe, sizeof(uint32_t), amo);
}

void pash_api_update(const void *dest, uint64_t operand, int pe, shmem_ctx_t handle, size_t size,
                     enum pash_amo amo)
{
    if ((unsigned)pe >= pash_quick.tally_pes || handle != SHMEM_CTX_DEFAULT)
        update(dest, operand, pe, handle, size, amo);
    else if (size == sizeof(uint64_t))
        tally_and_update(dest, operand, pe, sizeof(uint64_t), amo);
    else
        tally_and_update32(dest, operand, pe, amo);
}

void pash_api_add64(const void *dest, uint64_t operand, int pe)
{
    tally_and_update(dest, operand, pe, sizeof operand, PASH_AMO_ADD);
}
