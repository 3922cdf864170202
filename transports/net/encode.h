/* The encoder: turns operations into the records of a peer's open batch. */
#ifndef PASH_TRANSPORTS_NET_ENCODE_H
#define PASH_TRANSPORTS_NET_ENCODE_H

#include "transports/net/route.h"

/* Adds an operation whose blocks are within the record limit, with its signal, and leaves the batch
 * open. False if there is no room; a strided one may have been advanced. A fallible one is not
 * split, so it must be within the limit as a whole. `head` has its target, or PASH_HEAD_LEASED. */
bool pash_net_encode(struct pash_net_peer *peer, struct pash_op *op, uint64_t head);

/* Asks how to reach `extent` bytes; the completion may get an error. */
bool pash_net_encode_ask(struct pash_net_peer *peer, struct pash_address address, size_t extent,
                         uint64_t head, struct pash_wire_grant *grant,
                         struct pash_completion *completion);
bool pash_net_encode_release(struct pash_net_peer *peer, uint64_t segment);

/* The short way for the commonest records: a put or a non-fetching atomic on 8 bytes, with no flag
 * that matters, where the batch has room. False leaves it to pash_net_encode. */
PASH_INLINE bool pash_net_encode_word(const struct pash_net *net, struct pash_net_buffer *batch,
                                      const struct pash_op *op, uint64_t head)
{
    uint64_t *at = batch->at;

    if (op->bytes != 8 || !pash_wire_is_near(op->remote) || at + 2 > (uint64_t *)batch->places)
        return false;
    if (op->kind == PASH_OP_PUT) {
        at[0] = head | pash_wire_head(PASH_RECORD_PUT_WORD, 7) | pash_wire_head_address(op->remote);
        __builtin_memcpy(&at[1], op->local, 8);
    } else if (op->kind == PASH_OP_ATOMIC && !op->local && op->amo != PASH_AMO_COMPARE_SWAP &&
               !pash_net_is_native(net, op)) {
        at[0] = head | pash_wire_head(PASH_RECORD_ATOMIC, op->amo) | PASH_HEAD_WIDE |
                pash_wire_head_address(op->remote);
        at[1] = op->operand;
    } else {
        return false;
    }
    batch->at = at + 2;
    return true;
}

#endif
