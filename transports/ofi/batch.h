/* The encoder: turns operations into the records of a link's open batch, and lands the reply. */
#ifndef PASH_TRANSPORTS_OFI_BATCH_H
#define PASH_TRANSPORTS_OFI_BATCH_H

#include "transports/ofi/link.h"

/* The most data that one record carries. Anything larger is better off with RMA. */
static inline size_t pash_batch_limit(void)
{
    return pash_min(16 * PASH_KIB, pash_buffers.size - 256);
}

/* Adds an operation whose blocks are within that limit, with its signal, and leaves the batch open.
 * False if there is no room; a strided one may have been advanced. A fallible one is not split, so
 * it must be within the limit as a whole. `head` is 0 or PASH_HEAD_LEASED. */
bool pash_batch_add(struct pash_link *link, struct pash_op *op, uint64_t head);

/* Asks how to reach `extent` bytes; the completion may get an error. */
bool pash_batch_ask(struct pash_link *link, struct pash_address address, size_t extent,
                    uint64_t head, struct pash_grant *grant, struct pash_completion *completion);
bool pash_batch_release(struct pash_link *link, uint64_t segment);

/* False if the reply does not fit the batch. */
bool pash_batch_land(const struct pash_buffer *batch, const uint64_t *reply, size_t words);

static inline bool pash_address_is_near(struct pash_address address)
{
    return address.segment < PASH_FIXED_SEGMENTS &&
           address.offset >> (64 - PASH_HEAD_OFFSET_SHIFT) == 0;
}

static inline uint64_t pash_head(enum pash_record_type type, size_t detail)
{
    return type | detail << PASH_HEAD_DETAIL_SHIFT;
}

static inline uint64_t pash_head_address(struct pash_address near)
{
    return near.segment << PASH_HEAD_SEGMENT_SHIFT | near.offset << PASH_HEAD_OFFSET_SHIFT;
}

/* The short way for the commonest records: a put or a non-fetching atomic on 8 bytes, with no flag
 * that matters, where the batch has room. False leaves it to pash_batch_add. */
PASH_INLINE bool pash_batch_add_word(struct pash_buffer *batch, const struct pash_op *op)
{
    uint64_t *at = batch->at;

    if (op->bytes != 8 || !pash_address_is_near(op->remote) || at + 2 > (uint64_t *)batch->landings)
        return false;
    if (op->kind == PASH_OP_PUT) {
        at[0] = pash_head(PASH_RECORD_PUT_WORD, 7) | pash_head_address(op->remote);
        __builtin_memcpy(&at[1], op->local, 8);
    } else if (op->kind == PASH_OP_ATOMIC && !op->local && op->amo != PASH_AMO_COMPARE_SWAP &&
               !pash_fabric.native_atomics) {
        at[0] =
            pash_head(PASH_RECORD_ATOMIC, op->amo) | PASH_HEAD_WIDE | pash_head_address(op->remote);
        at[1] = op->operand;
    } else {
        return false;
    }
    batch->at = at + 2;
    return true;
}

#endif
