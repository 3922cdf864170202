#include "transports/shm/apply.h"

PASH_INLINE void copy_blocks(char *dest, size_t dest_stride, const char *source,
                             size_t source_stride, size_t bytes, size_t blocks)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < blocks; i++)
        pash_copy(dest + i * dest_stride, source + i * source_stride, bytes);
}

void pash_copy_strided(void *dest, size_t dest_stride, const void *source, size_t source_stride,
                       size_t bytes, size_t blocks)
{
    /* A constant size turns each copy into one load and one store. */
    switch (bytes) {
    case 1:
        copy_blocks(dest, dest_stride, source, source_stride, 1, blocks);
        break;
    case 2:
        copy_blocks(dest, dest_stride, source, source_stride, 2, blocks);
        break;
    case 4:
        copy_blocks(dest, dest_stride, source, source_stride, 4, blocks);
        break;
    case 8:
        copy_blocks(dest, dest_stride, source, source_stride, 8, blocks);
        break;
    case 16:
        copy_blocks(dest, dest_stride, source, source_stride, 16, blocks);
        break;
    default:
        copy_blocks(dest, dest_stride, source, source_stride, bytes, blocks);
    }
}

void pash_apply(const struct pash_op *op, void *target)
{
    const bool strided = op->flags & PASH_OP_STRIDED;

    if (op->kind == PASH_OP_ATOMIC)
        pash_apply_amo(target, op->bytes, op->amo, op->operand, op->compare, op->local);
    else if (op->kind == PASH_OP_PUT && strided)
        pash_copy_strided(target, op->remote_stride, op->local, op->local_stride, op->bytes,
                          op->blocks);
    else if (op->kind == PASH_OP_PUT)
        pash_copy(target, op->local, op->bytes);
    else if (strided)
        pash_copy_strided(op->local, op->local_stride, target, op->remote_stride, op->bytes,
                          op->blocks);
    else
        pash_copy(op->local, target, op->bytes);
    if (op->kind == PASH_OP_GET)
        pash_after_get();
}
