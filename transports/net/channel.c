#include "transports/net/channel.h"

#include "transports/net/peer.h"
#include "transports/net/transfer.h"
#include "util/error.h"
#include "util/settings.h"

#include <stdlib.h>

/* A flush that waits for a stage, or for transfers that may yet add to batches: with a signal, or
 * the end of a lease. */
struct pash_net_flush {
    struct pash_net_flush *next;
    struct pash_channel *channel;
    int pe;
    uint64_t number; /* of the first transfer that came after it */
    uint64_t stages; /* that the channel had opened */
    struct pash_completion *completion;
};

/* Batches are applied in order, but few fabrics order a transfer, so across a fence everything
 * waits for earlier transfers, and a transfer for earlier batches. */
static bool passes_transfers(const struct pash_channel *channel, struct pash_net_pair *pair)
{
    if (pair->fences == channel->fences)
        return true;
    if (pair->unordered_writes)
        return false;
    pair->fences = channel->fences;
    pair->fenced_batch = pair->last_batch;
    return true;
}

static bool passes_batches(const struct pash_net_pair *pair)
{
    if (pair->fenced_batch <= pair->peer->acknowledged)
        return true;
    pash_net_peer_demand(pair->peer, pair->fenced_batch);
    return false;
}

static bool is_plain_put(const struct pash_op *op)
{
    return op->kind == PASH_OP_PUT && !(op->flags & (PASH_OP_SIGNAL | PASH_OP_ACKED));
}

/* Learns from what came between the last write and this. Returns whether this is a put's flag. */
static bool note_write(const struct pash_channel *channel, struct pash_net_pair *pair,
                       const struct pash_op *op, bool is_fenced)
{
    const bool was_flushed = pair->flushes != channel->flushes;
    const bool is_flag =
        is_fenced && !was_flushed && pair->follows_lone_put && op->bytes <= sizeof(uint64_t);

    pair->expects_flush = was_flushed;
    pair->expects_flag |= is_flag;
    return is_flag;
}

/* A lone operation asks for nothing, unless a quiet is expected. A second asks for the
 * acknowledgement behind which the rest gather. A put whose flag is expected stays for it. */
static void send_lone(struct pash_net_pair *pair, const struct pash_op *op, bool is_flag)
{
    struct pash_net_peer *peer = pair->peer;

    if (pair->expects_flag && is_plain_put(op) && !is_flag)
        pair->awaits_flag = true;
    else if (pair->expects_flush)
        pash_net_peer_seal(peer, PASH_ANSWER_NOW);
    else
        pash_net_peer_seal(peer,
                           peer->acknowledged < peer->sealed ? PASH_ANSWER_SOON : PASH_ANSWER_NONE);
}

/* What only another channel awaits, such as a heartbeat's answer, is no reason to gather. */
static bool awaits_answer(const struct pash_net_pair *pair)
{
    return pash_min(pair->last_batch, pair->peer->asked) > pair->peer->acknowledged;
}

static bool add_record(struct pash_channel *channel, struct pash_net_pair *pair, struct pash_op *op,
                       enum pash_net_way way)
{
    const struct pash_seat *seats = channel->net->directory.layout.seats;
    const bool is_direct = pair == &channel->pairs[op->pe];
    const bool added = pash_net_encode(
        pair->peer, op, is_direct ? 0 : pash_wire_head_target(seats[op->pe].local_rank));

    pash_net_pair_note_batch(channel, pair);
    if (added && way == PASH_NET_WAY_RECORD_AND_ASK)
        pash_net_transfer_ask(channel, op);
    /* The library's own words are those of collectives and locks: somebody waits for them. */
    if (added && (!pash_settings.ofi_batch ||
                  (op->flags & (PASH_OP_CPU_ATOMIC | PASH_OP_HOLD)) == PASH_OP_CPU_ATOMIC))
        pash_net_peer_seal(pair->peer, PASH_ANSWER_NONE);
    return added;
}

bool pash_net_channel_post(struct pash_channel *channel, struct pash_op *op, bool streaming)
{
    struct pash_net_pair *pair = pash_net_lane_choose(channel, op, streaming);
    const bool writes = op->kind != PASH_OP_GET;

    if (!pair)
        return false;
    const bool is_fenced = pair->fences != channel->fences;
    if (writes && !passes_transfers(channel, pair))
        return false;
    const struct pash_net_peer *peer = pair->peer;
    const bool is_flag = writes && note_write(channel, pair, op, is_fenced);
    const bool is_kept = pair->awaits_flag && pair->last_batch > peer->sealed;
    const bool gathers = streaming || op->flags & PASH_OP_HOLD || peer->backlog ||
                         awaits_answer(pair) || (peer->open && !(is_kept && is_flag));
    const enum pash_net_way way =
        pair == &channel->pairs[op->pe] ? pash_net_way(pair, op, gathers) : PASH_NET_WAY_RECORD;

    if (way == PASH_NET_WAY_LONE || way == PASH_NET_WAY_TRANSFER) {
        if ((writes && !passes_batches(pair)) || !pash_net_transfer_start(channel, op, way))
            return false;
    } else {
        if (!add_record(channel, pair, op, way))
            return false;
        pair->awaits_flag = is_kept && !is_flag;
        if (!gathers)
            send_lone(pair, op, is_flag);
    }
    if (writes) {
        pair->flushes = channel->flushes;
        pair->expects_flag &= gathers || is_flag;
        pair->follows_lone_put = pair->awaits_flag || (!gathers && !is_flag && is_plain_put(op));
    }
    return true;
}

/* With no completion, it only sets the acknowledgements going. */
static void await_pair(struct pash_net_pair *pair, struct pash_completion *completion)
{
    if (pair->last_batch <= pair->peer->retired)
        return;
    if (completion)
        pash_net_peer_await(pair->peer, pair->last_batch, completion);
    else
        pash_net_peer_demand(pair->peer, pair->last_batch);
}

static void await_batches(struct pash_channel *channel, int pe, struct pash_completion *completion)
{
    if (pe != PASH_EVERY_PE) {
        struct pash_net_pair *lane = pash_net_host_lane(channel, pe);
        if (lane && lane->is_used)
            await_pair(lane, completion);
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

static bool must_wait(const struct pash_net_flush *flush)
{
    return flush->channel->stages_closed < flush->stages ||
           pash_net_transfers_precede(flush->channel, flush->pe, flush->number);
}

void pash_net_channel_flush(struct pash_channel *channel, int pe,
                            struct pash_completion *completion)
{
    struct pash_net *net = channel->net;
    const struct pash_net_flush wanted = {
        net->flushes, channel, pe, net->transfers.next_number, channel->stages_opened, completion};

    channel->flushes++;
    if (!must_wait(&wanted)) {
        await_batches(channel, pe, completion);
        return;
    }
    struct pash_net_flush *flush = pash_calloc(1, sizeof *flush);
    *flush = wanted;
    net->flushes = flush;
    pash_completion_raise(completion);
    await_batches(channel, pe, NULL);
}

void pash_net_channels_advance(struct pash_net *net)
{
    for (struct pash_net_flush **at = &net->flushes; *at;) {
        struct pash_net_flush *flush = *at;
        if (must_wait(flush)) {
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
