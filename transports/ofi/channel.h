/* Channels: which way each operation goes, when it leaves, and what fence and flush wait for. */
#ifndef PASH_TRANSPORTS_OFI_CHANNEL_H
#define PASH_TRANSPORTS_OFI_CHANNEL_H

#include "transports/ofi/batch.h"

/* What one channel has in flight to one peer. */
struct pash_lane {
    struct pash_link *link; /* NULL until first used */
    uint64_t epoch;         /* the channel's, at the last write */
    uint64_t last_batch;    /* that holds an operation of this lane */
    uint64_t fenced_batch;  /* the last one from before the latest fence */
    struct pash_lane *next_used;
    unsigned writing_transfers;
    unsigned atomic_transfers; /* those that end in an atomic or a signal */
    bool is_used;              /* on the channel's list, so that a flush need not visit every PE */
    bool was_flushed;          /* since the last lone operation */
};

struct pash_channel {
    uint64_t epoch; /* counts fences */
    struct pash_lane *used;
    unsigned transfers;
    struct pash_lane lanes[]; /* by PE */
};

/* As `post` and `flush` of struct pash_transport. `streaming` works like PASH_OP_HOLD, for the
 * user's operations only. */
bool pash_channel_post(struct pash_channel *channel, struct pash_op *op, bool streaming);
void pash_channel_flush(struct pash_channel *channel, int pe, struct pash_completion *completion);

/* Moves on the flushes that waited for transfers. */
void pash_channels_advance(void);

/* Records that the open batch, or else the last sealed, holds an operation of this lane. */
static inline void pash_lane_note_batch(struct pash_channel *channel, struct pash_lane *lane)
{
    lane->last_batch = lane->link->sealed + (lane->link->open != NULL);
    if (!lane->is_used) {
        lane->is_used = true;
        lane->next_used = channel->used;
        channel->used = lane;
    }
}

/* The short way into a batch that this lane has already joined since its last fence. */
PASH_INLINE bool pash_channel_gather(struct pash_channel *channel, const struct pash_op *op)
{
    const struct pash_lane *lane = &channel->lanes[op->pe];
    const struct pash_link *link = lane->link;

    return (op->flags & ~PASH_OP_HOLD) == 0 && link && lane->last_batch > link->sealed &&
           lane->epoch == channel->epoch && pash_batch_add_word(link->open, op);
}

#endif
