#include "transports/ofi/batch.h"

#include "transports/ofi/windows.h"
#include "transports/shm/apply.h"
#include "util/error.h"

#include <errno.h>

enum {
    ADDRESS_WORDS = 3,                /* a head with a far address */
    RECORD_WORDS = ADDRESS_WORDS + 2, /* any record, but for its data */
    /* Room that is always asked for: a record, a signal and a landing. */
    OVERHEAD_WORDS = 2 * RECORD_WORDS + sizeof(struct pash_landing) / 8,
};

/* How many bytes of data the next record may carry and fetch. */
static size_t put_room(const struct pash_buffer *batch)
{
    const size_t words = (size_t)((uint64_t *)batch->landings - batch->at);
    return words > OVERHEAD_WORDS ? 8 * (words - OVERHEAD_WORDS) : 0;
}

static size_t get_room(const struct pash_buffer *batch)
{
    /* A word is kept for an errno. */
    return put_room(batch) && batch->reply_room ? 8 * (batch->reply_room - 1) : 0;
}

static struct pash_buffer *batch_with_room(struct pash_link *link, size_t sent, size_t fetched)
{
    struct pash_buffer *batch = link->open;
    if (batch && put_room(batch) >= sent && get_room(batch) >= pash_max(fetched, 1))
        return batch;
    return pash_link_open_batch(link);
}

PASH_INLINE void write_head(struct pash_buffer *batch, uint64_t head, struct pash_address address)
{
    if (pash_address_is_near(address)) {
        *batch->at++ = head | pash_head_address(address);
    } else {
        *batch->at++ = head | PASH_HEAD_FAR;
        *batch->at++ = address.segment;
        *batch->at++ = address.offset;
    }
}

PASH_INLINE void add_landing(struct pash_buffer *batch, struct pash_landing landing)
{
    *--batch->landings = landing;
    batch->reply_room -=
        pash_words((size_t)landing.bytes * landing.blocks) + !!(landing.flags & PASH_OP_FALLIBLE);
    if (landing.completion)
        pash_completion_raise(landing.completion);
}

static void copy_with_device(void *dest, const void *source, size_t bytes, const void *on_device)
{
    const struct pash_device *device = pash_windows_device(on_device);
    if (!device || !device->copy(device, dest, source, bytes))
        pash_fatal("cannot copy %zu bytes of GPU memory at %p; check that it is still allocated",
                   bytes, on_device);
}

static void write_atomic(struct pash_buffer *batch, const struct pash_op *op, uint64_t head)
{
    head |= pash_head(op->local ? PASH_RECORD_FETCH : PASH_RECORD_ATOMIC, op->amo);
    write_head(batch, op->bytes == 8 ? head | PASH_HEAD_WIDE : head, op->remote);
    *batch->at++ = op->operand;
    if (op->amo == PASH_AMO_COMPARE_SWAP)
        *batch->at++ = op->compare;
}

static void write_move(struct pash_buffer *batch, const struct pash_op *op, size_t blocks,
                       uint64_t head)
{
    const bool puts = op->kind == PASH_OP_PUT;

    if (blocks == 1 && op->bytes <= 8) {
        head |= pash_head(puts ? PASH_RECORD_PUT_WORD : PASH_RECORD_GET_WORD, op->bytes - 1);
        write_head(batch, head, op->remote);
    } else {
        write_head(batch, head | (puts ? PASH_RECORD_PUT : PASH_RECORD_GET), op->remote);
        *batch->at++ = op->bytes | (uint64_t)blocks << 32;
        if (blocks > 1)
            *batch->at++ = op->remote_stride;
    }
    if (!puts)
        return;
    const size_t words = pash_words(op->bytes * blocks);
    batch->at[words - 1] = 0;
    if (op->flags & PASH_OP_LOCAL_DEVICE)
        copy_with_device(batch->at, op->local, op->bytes, op->local);
    else if (blocks == 1)
        pash_copy(batch->at, op->local, op->bytes);
    else
        pash_copy_strided(batch->at, op->bytes, op->local, op->local_stride, op->bytes, blocks);
    batch->at += words;
}

static void add_record(struct pash_buffer *batch, const struct pash_op *op, size_t blocks,
                       uint64_t head)
{
    const bool fetches = op->kind != PASH_OP_PUT && op->local;

    if (op->flags & PASH_OP_FALLIBLE)
        head |= PASH_HEAD_FALLIBLE;
    if (op->kind == PASH_OP_ATOMIC)
        write_atomic(batch, op, head);
    else if (op->bytes > 0)
        write_move(batch, op, blocks, head);
    if (op->flags & PASH_OP_SIGNAL) {
        write_head(batch, pash_head(PASH_RECORD_ATOMIC, op->amo) | PASH_HEAD_WIDE, op->signal);
        *batch->at++ = op->operand;
    }
    if (fetches || (op->flags & PASH_OP_ACKED && op->completion))
        add_landing(batch, (struct pash_landing){
                               .local = op->local,
                               .completion = op->completion,
                               .stride = blocks > 1 ? op->local_stride : 0,
                               .bytes = fetches ? (uint16_t)op->bytes : 0,
                               .blocks = (uint16_t)blocks,
                               .flags = op->flags & (PASH_OP_FALLIBLE | PASH_OP_LOCAL_DEVICE),
                           });
}

bool pash_batch_add(struct pash_link *link, struct pash_op *op, uint64_t head)
{
    const bool puts = op->kind == PASH_OP_PUT;
    const bool strided = op->flags & PASH_OP_STRIDED;
    const size_t least =
        strided && op->flags & PASH_OP_FALLIBLE ? op->bytes * op->blocks : op->bytes;

    for (;;) {
        struct pash_buffer *batch = batch_with_room(link, puts ? least : 0, puts ? 0 : least);
        if (!batch)
            return false;
        const size_t blocks =
            strided ? pash_min(op->blocks, (puts ? put_room(batch) : get_room(batch)) / op->bytes)
                    : 1;
        if (blocks > 0)
            add_record(batch, op, blocks, head);
        if (!strided || blocks == op->blocks)
            return true;
        op->blocks -= blocks;
        op->remote.offset += blocks * op->remote_stride;
        op->local = (char *)op->local + blocks * op->local_stride;
    }
}

bool pash_batch_ask(struct pash_link *link, struct pash_address address, size_t extent,
                    uint64_t head, struct pash_grant *grant, struct pash_completion *completion)
{
    struct pash_buffer *batch = batch_with_room(link, 0, sizeof *grant);
    if (!batch)
        return false;
    write_head(batch, head | PASH_RECORD_ASK | PASH_HEAD_FALLIBLE, address);
    *batch->at++ = extent;
    add_landing(batch,
                (struct pash_landing){grant, completion, 0, sizeof *grant, 1, PASH_OP_FALLIBLE});
    return true;
}

bool pash_batch_release(struct pash_link *link, uint64_t segment)
{
    struct pash_buffer *batch = batch_with_room(link, 0, 0);
    if (batch)
        write_head(batch, PASH_RECORD_RELEASE | PASH_HEAD_LEASED,
                   (struct pash_address){segment, 0});
    return batch;
}

static void land(const struct pash_landing *landing, const uint64_t *data)
{
    if (landing->flags & PASH_OP_LOCAL_DEVICE)
        copy_with_device(landing->local, data, landing->bytes, landing->local);
    else if (landing->blocks == 1)
        pash_copy(landing->local, data, landing->bytes);
    else
        pash_copy_strided(landing->local, landing->stride, data, landing->bytes, landing->bytes,
                          landing->blocks);
}

bool pash_batch_land(const struct pash_buffer *batch, const uint64_t *reply, size_t words)
{
    const uint64_t *const end = reply + words;

    for (const struct pash_landing *landing = pash_buffer_end(batch); landing > batch->landings;) {
        uint64_t error = 0;
        landing--;
        if (landing->flags & PASH_OP_FALLIBLE) {
            if (reply == end)
                return false;
            error = *reply++;
        }
        if (error) {
            if (error != ESTALE && error != ERANGE && error != ENOTSUP)
                return false;
            atomic_store_explicit(&landing->completion->error, (int)error, memory_order_relaxed);
        } else if (landing->bytes) {
            const size_t needed = pash_words((size_t)landing->bytes * landing->blocks);
            if (needed > (size_t)(end - reply))
                return false;
            land(landing, reply);
            reply += needed;
        }
        if (landing->completion)
            pash_completion_lower(landing->completion);
    }
    return reply == end;
}
