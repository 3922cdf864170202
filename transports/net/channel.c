#include "transports/net/channel.h"

#include "transports/net/peer.h"
#include "transports/net/transfer.h"
#include "util/error.h"
#include "util/settings.h"

#include <stdlib.h>

/* A flush whose transfers may yet add to batches: with a signal, or the end of a lease. */
struct pash_net_flush {
    struct pash_net_flush *next;
    struct pash_channel *channel;
    int pe;
    uint64_t number; /* of the first transfer that came after it */
    struct pash_completion *completion;
};

/* Batches are applied in order, but nothing orders a transfer, so across a fence everything waits
 * for earlier transfers, and a transfer for earlier batches. */
static bool passes_fence(const struct pash_channel *channel, struct pash_net_pair *pair,
                         bool is_transfer)
{
    if (pair->fences != channel->fences) {
        if (pair->writing_transfers)
            return false;
        pair->fences = channel->fences;
        pair->fenced_batch = pair->last_batch;
    }
    if (!is_transfer || pair->fenced_batch <= pair->peer->acknowledged)
        return true;
    pash_net_peer_demand(pair->peer, pair->fenced_batch);
    return false;
}

/* Sends the open batch now, unless it is to gather more. */
static void consider_sending(struct pash_net_pair *pair, uint8_t flags, bool gathers)
{
    struct pash_net_peer *peer = pair->peer;

    /* The library's own words are those of collectives and locks: somebody waits for them. */
    if (!pash_settings.ofi_batch ||
        (flags & (PASH_OP_CPU_ATOMIC | PASH_OP_HOLD)) == PASH_OP_CPU_ATOMIC) {
        pash_net_peer_seal(peer, PASH_ANSWER_NONE);
        return;
    }
    if (flags & PASH_OP_HOLD || gathers || peer->asked > peer->acknowledged || peer->backlog)
        return;
    /* A lone operation asks for nothing, unless the last one was followed by a quiet. A second asks
     * for the acknowledgement behind which the rest gather. */
    if (pair->was_flushed)
        pash_net_peer_seal(peer, PASH_ANSWER_NOW);
    else
        pash_net_peer_seal(peer,
                           peer->acknowledged < peer->sealed ? PASH_ANSWER_SOON : PASH_ANSWER_NONE);
    pair->was_flushed = false;
}

bool pash_net_channel_post(struct pash_channel *channel, struct pash_op *op, bool streaming)
{
    struct pash_net_pair *pair = &channel->pairs[op->pe];
    const bool is_transfer = pash_net_route_needs_transfer(channel->net, pair, op);

    if (!pair->peer)
        pair->peer = pash_net_peer_of(channel->net, op->pe);
    if (op->kind != PASH_OP_GET && !passes_fence(channel, pair, is_transfer))
        return false;
    if (is_transfer)
        return pash_net_transfer_start(channel, op);

    const bool gathers = streaming || pair->peer->open;
    const bool added = pash_net_encode(pair->peer, op, 0);
    pash_net_pair_note_batch(channel, pair);
    if (added)
        consider_sending(pair, op->flags, gathers);
    return added;
}

/* With no completion, it only sets the acknowledgements going. */
static void await_pair(struct pash_net_pair *pair, struct pash_completion *completion)
{
    if (pair->last_batch <= pair->peer->retired)
        return;
    pair->was_flushed = true;
    if (completion)
        pash_net_peer_await(pair->peer, pair->last_batch, completion);
    else
        pash_net_peer_demand(pair->peer, pair->last_batch);
}

static void await_batches(struct pash_channel *channel, int pe, struct pash_completion *completion)
{
    if (pe != PASH_EVERY_PE) {
        if (channel->pairs[pe].is_used)
            await_pair(&channel->pairs[pe], completion);
        return;
    }
    for (struct pash_net_pair **at = &channel->used; *at;) {
        struct pash_net_pair *pair = *at;
        if (pair->last_batch > pair->peer->retired) {
            await_pair(pair, completion);
            at = &pair->next_used;
        } else {
            pair->is_used = false;
            *at = pair->next_used;
        }
    }
}

void pash_net_channel_flush(struct pash_channel *channel, int pe,
                            struct pash_completion *completion)
{
    struct pash_net *net = channel->net;
    const uint64_t number = net->transfers.next_number;

    if (!pash_net_transfers_precede(channel, pe, number)) {
        await_batches(channel, pe, completion);
        return;
    }
    struct pash_net_flush *flush = pash_calloc(1, sizeof *flush);
    *flush = (struct pash_net_flush){net->flushes, channel, pe, number, completion};
    net->flushes = flush;
    pash_completion_raise(completion);
    await_batches(channel, pe, NULL);
}

void pash_net_channels_advance(struct pash_net *net)
{
    for (struct pash_net_flush **at = &net->flushes; *at;) {
        struct pash_net_flush *flush = *at;
        if (pash_net_transfers_precede(flush->channel, flush->pe, flush->number)) {
            at = &flush->next;
            continue;
        }
        *at = flush->next;
        await_batches(flush->channel, flush->pe, flush->completion);
        pash_completion_lower(flush->completion);
        free(flush);
    }
}

void pash_net_channels_close(struct pash_net *net)
{
    for (struct pash_net_flush *flush; (flush = net->flushes); free(flush))
        net->flushes = flush->next;
}
