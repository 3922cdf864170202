/* Cutting a put or get into parts that each fit a buffer:
 *
 *     struct pash_parts parts = {.whole = op, .room = sizeof buffer};
 *     while (pash_next_part(&parts, &part)) ...
 */
#ifndef PASH_CORE_OPS_PARTS_H
#define PASH_CORE_OPS_PARTS_H

#include "core/memory/segment.h"

struct pash_parts {
    const struct pash_op *whole; /* not empty */
    size_t room;
    size_t block; /* where the next part starts */
    size_t within;
};

/* Describes a contiguous transfer as one block, without its signal. */
static inline struct pash_op pash_as_strided(const struct pash_op *op)
{
    struct pash_op strided = *op;
    if (!(op->flags & PASH_OP_STRIDED)) {
        strided.flags = (uint8_t)((op->flags & ~PASH_OP_SIGNAL) | PASH_OP_STRIDED);
        strided.blocks = 1;
        strided.remote_stride = strided.local_stride = op->bytes;
    }
    return strided;
}

/* Each part is strided, and its blocks fit the room when packed. */
static inline bool pash_next_part(struct pash_parts *parts, struct pash_op *part)
{
    const struct pash_op whole = pash_as_strided(parts->whole);
    if (parts->block == whole.blocks)
        return false;
    *part = whole;
    part->blocks = pash_min(whole.blocks - parts->block, pash_max(parts->room / whole.bytes, 1));
    part->bytes = pash_min(whole.bytes - parts->within, parts->room);
    part->remote.offset += parts->block * whole.remote_stride + parts->within;
    part->local = (char *)whole.local + parts->block * whole.local_stride + parts->within;

    parts->within += part->bytes;
    if (parts->within == whole.bytes) {
        parts->within = 0;
        parts->block += part->blocks;
    }
    return true;
}

#endif
