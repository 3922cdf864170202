/* Regions, and the slices through which other PEs reach them. */
#include "core/ops/route.h"
#include "ext/entry/results.h"
#include "ext/region.h"
#include "util/hash.h"

#include <string.h>

/* What a shmemx_slice_t holds. */
struct slice {
    uint64_t pe;
    uint64_t region;
    uint64_t offset;
    uint64_t size;
    uint64_t base; /* the region's address in its owner, which decides what is aligned */
    uint64_t unused[2];
    uint64_t seal; /* tells a slice from zeros, garbage, or one that has only partly arrived */
};
_Static_assert(sizeof(struct slice) == sizeof(shmemx_slice_t), "a slice is its opaque words");

static uint64_t seal_of(const struct slice *slice)
{
    return pash_scramble(slice->pe + 1) + pash_scramble(slice->region) * 3 +
           pash_scramble(slice->offset) * 5 + pash_scramble(slice->size) * 7 +
           pash_scramble(slice->base) * 9;
}

static void write_slice(struct slice slice, shmemx_slice_t *to)
{
    slice.seal = seal_of(&slice);
    memcpy(to, &slice, sizeof slice);
}

static bool read_slice(const shmemx_slice_t *from, struct slice *slice)
{
    if (from)
        memcpy(slice, from, sizeof *slice);
    return from && slice->seal == seal_of(slice);
}

static bool fits(const struct slice *slice, size_t offset, size_t size)
{
    return offset <= slice->size && size <= slice->size - offset;
}

int shmemx_region_alloc(size_t size, size_t alignment, void **base, shmemx_region_h *region)
{
    PASH_ENTER_OR(SHMEMX_ERR_INVALID);
    uint64_t id = 0;
    if (size == 0 || alignment == 0 || (alignment & (alignment - 1)) || !base || !region)
        return SHMEMX_ERR_INVALID;
    const int error = pash_region_alloc(size, alignment, base, &id);
    if (!error)
        *region = (shmemx_region_h)id;
    return pash_result_of(error);
}

int shmemx_region_register(void *base, size_t size, void (*release)(void *base, void *arg),
                           void *arg, shmemx_region_h *region)
{
    PASH_ENTER_OR(SHMEMX_ERR_INVALID);
    uint64_t id = 0;
    if (!base || size == 0 || !region)
        return SHMEMX_ERR_INVALID;
    const int error = pash_region_register(base, size, release, arg, &id);
    if (!error)
        *region = (shmemx_region_h)id;
    return pash_result_of(error);
}

int shmemx_region_retain(shmemx_region_h region)
{
    PASH_ENTER_OR(SHMEMX_ERR_INVALID);
    return pash_result_of(pash_region_retain((uintptr_t)region));
}

int shmemx_region_release(shmemx_region_h region)
{
    PASH_ENTER_OR(SHMEMX_ERR_INVALID);
    return pash_result_of(pash_region_release((uintptr_t)region));
}

int shmemx_region_slice(shmemx_region_h region, shmemx_slice_t *whole)
{
    PASH_ENTER_OR(SHMEMX_ERR_INVALID);
    void *base = NULL;
    size_t size = 0;
    if (!whole)
        return SHMEMX_ERR_INVALID;
    const int error = pash_region_extent((uintptr_t)region, &base, &size);
    if (!error)
        write_slice((struct slice){.pe = (uint64_t)pash_job.pe,
                                   .region = (uintptr_t)region,
                                   .size = size,
                                   .base = (uintptr_t)base},
                    whole);
    return pash_result_of(error);
}

int shmemx_slice_sub(const shmemx_slice_t *slice, size_t offset, size_t size, shmemx_slice_t *part)
{
    struct slice cut;
    if (!read_slice(slice, &cut) || !part)
        return SHMEMX_ERR_INVALID;
    if (!fits(&cut, offset, size))
        return SHMEMX_ERR_RANGE;
    cut.offset += offset;
    cut.size = size;
    write_slice(cut, part);
    return 0;
}

size_t shmemx_slice_size(const shmemx_slice_t *slice)
{
    struct slice read;
    return read_slice(slice, &read) ? read.size : 0;
}

int shmemx_slice_pe(const shmemx_slice_t *slice)
{
    struct slice read;
    return read_slice(slice, &read) ? (int)read.pe : SHMEMX_ERR_INVALID;
}

static int aim(struct pash_op *op, const shmemx_slice_t *from, size_t offset)
{
    struct slice slice;
    if (!read_slice(from, &slice) || slice.pe >= (uint64_t)pash_job.npes ||
        (op->bytes > 0 && !op->local))
        return SHMEMX_ERR_INVALID;
    if (!fits(&slice, offset, op->bytes))
        return SHMEMX_ERR_RANGE;
    if (op->kind == PASH_OP_ATOMIC && (slice.base + slice.offset + offset) % sizeof(uint64_t))
        return SHMEMX_ERR_INVALID;
    op->pe = (int)slice.pe;
    op->remote = (struct pash_address){slice.region, slice.offset + offset};
    return 0;
}

static int start(shmem_ctx_t handle, struct pash_op *op, const shmemx_slice_t *slice, size_t offset,
                 shmemx_req_h *req)
{
    PASH_SCOPE_OR(SHMEMX_ERR_INVALID);
    struct pash_ctx *ctx = pash_handles_find(&pash_contexts.table, (uintptr_t)handle);
    const int error = ctx ? aim(op, slice, offset) : SHMEMX_ERR_INVALID;
    if (error)
        return error;
    struct pash_request *request = pash_request_create();
    if (!request)
        return SHMEMX_ERR_NO_MEMORY;

    op->flags |= PASH_OP_FALLIBLE | PASH_OP_ACKED |
                 atomic_load_explicit(&ctx->op_flags, memory_order_relaxed);
    op->completion = &request->completion;
    if (op->bytes > 0) {
        PASH_ANNOUNCE(operation, ctx, op, req ? PASH_UNTIL_REQUEST : PASH_UNTIL_QUIET);
        pash_post(ctx, op);
    }
    /* On a host, a failure is known at once. */
    if (pash_completion_done(&request->completion) && request->completion.error) {
        PASH_ANNOUNCE(request_done, &request->completion);
        return pash_result_of(pash_request_finish(request));
    }
    if (req)
        *req = pash_request_handle(request);
    else
        pash_request_detach(request);
    return 0;
}

int shmemx_slice_put_nb(shmem_ctx_t ctx, const shmemx_slice_t *dest, size_t offset,
                        const void *source, size_t nbytes, shmemx_req_h *req)
{
    struct pash_op op = {.kind = PASH_OP_PUT, .local = (void *)source, .bytes = nbytes};
    return PASH_CALL(start(ctx, &op, dest, offset, req));
}

int shmemx_slice_get_nb(shmem_ctx_t ctx, void *dest, const shmemx_slice_t *source, size_t offset,
                        size_t nbytes, shmemx_req_h *req)
{
    struct pash_op op = {.kind = PASH_OP_GET, .local = dest, .bytes = nbytes};
    return PASH_CALL(start(ctx, &op, source, offset, req));
}

/* The owner's CPU applies it in either atomic domain, since a provider's atomic cannot fail softly.
 */
static struct pash_op atomic(enum pash_amo amo, uint64_t *fetch, uint64_t operand, uint64_t compare)
{
    return (struct pash_op){.kind = PASH_OP_ATOMIC,
                            .amo = (uint8_t)amo,
                            .flags = PASH_OP_CPU_ATOMIC,
                            .local = fetch,
                            .bytes = sizeof *fetch,
                            .operand = operand,
                            .compare = compare};
}

int shmemx_slice_atomic_fetch_add_nb(shmem_ctx_t ctx, uint64_t *fetch, const shmemx_slice_t *dest,
                                     size_t offset, uint64_t value, shmemx_req_h *req)
{
    struct pash_op op = atomic(PASH_AMO_ADD, fetch, value, 0);
    return PASH_CALL(start(ctx, &op, dest, offset, req));
}

int shmemx_slice_atomic_swap_nb(shmem_ctx_t ctx, uint64_t *fetch, const shmemx_slice_t *dest,
                                size_t offset, uint64_t value, shmemx_req_h *req)
{
    struct pash_op op = atomic(PASH_AMO_SET, fetch, value, 0);
    return PASH_CALL(start(ctx, &op, dest, offset, req));
}

int shmemx_slice_atomic_compare_swap_nb(shmem_ctx_t ctx, uint64_t *fetch,
                                        const shmemx_slice_t *dest, size_t offset, uint64_t cond,
                                        uint64_t value, shmemx_req_h *req)
{
    struct pash_op op = atomic(PASH_AMO_COMPARE_SWAP, fetch, value, cond);
    return PASH_CALL(start(ctx, &op, dest, offset, req));
}
