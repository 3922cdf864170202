/* Checks the user's puts, gets, atomics and signals, and posts them. */
#include "api/arguments.h"
#include "api/untyped.h"
#include "core/rma.h"

static void submit(struct pash_ctx *ctx, struct pash_op *op, bool blocking)
{
    op->flags |= atomic_load_explicit(&ctx->op_flags, memory_order_relaxed);
    pash_check_segment_on(op->remote, op->pe);
    if (blocking)
        pash_post_and_wait(ctx, op);
    else
        pash_post(ctx, op);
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

PASH_INLINE void transfer(enum pash_op_kind kind, bool blocking, shmem_ctx_t handle, void *dest,
                          const void *source, size_t count, size_t size, int pe)
{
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

void pash_api_atomic(shmem_ctx_t handle, const void *dest, size_t size, int pe, enum pash_amo amo,
                     uint64_t operand, uint64_t compare, enum pash_fetching fetching, void *fetch)
{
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
