/* Channels: when each operation leaves, and what fence and flush wait for. */
#ifndef PASH_TRANSPORTS_NET_CHANNEL_H
#define PASH_TRANSPORTS_NET_CHANNEL_H

#include "transports/net/encode.h"

/* As `post` and `flush` of struct pash_transport. `streaming` works like PASH_OP_HOLD, for the
 * user's operations only. */
bool pash_net_channel_post(struct pash_channel *channel, struct pash_op *op, bool streaming);
void pash_net_channel_flush(struct pash_channel *channel, int pe,
                            struct pash_completion *completion);

/* Moves on the flushes that waited for transfers or a stage; at the end, forgets them. */
void pash_net_channels_advance(struct pash_net *net);
void pash_net_channels_close(struct pash_net *net);

/* The short way into a batch that this pair has already joined since its last fence. */
PASH_INLINE bool pash_net_channel_gather(struct pash_channel *channel, const struct pash_op *op)
{
    const struct pash_net_pair *pair = &channel->pairs[op->pe];
    const struct pash_net_peer *peer = pair->peer;

    return (op->flags & ~PASH_OP_HOLD) == 0 && peer && pair->last_batch > peer->sealed &&
           pair->fences == channel->fences && pash_net_encode_word(channel->net, peer->open, op);
}

#endif
