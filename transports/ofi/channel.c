#include "transports/ofi/channel.h"

#include "transports/ofi/transfer.h"
#include "util/error.h"
#include "util/settings.h"

#include <stdlib.h>

/* A flush whose transfers may yet add to batches: with a signal, or the end of a lease. */
struct waiting_flush {
    struct waiting_flush *next;
    struct pash_channel *channel;
    int pe;
    uint64_t ticket; /* of the first transfer that came after it */
    struct pash_completion *completion;
};

static struct waiting_flush *waiting_flushes;

static bool needs_transfer(const struct pash_lane *lane, const struct pash_op *op)
{
    if (op->bytes > pash_batch_limit() || op->flags & PASH_OP_LOCAL_DEVICE || pash_op_is_native(op))
        return true;
    if (op->kind == PASH_OP_ATOMIC && op->local && lane->atomic_transfers)
        return true; /* it must not pass them */
    /* What takes several records needs a lease to fail as a whole. */
    return op->flags & PASH_OP_FALLIBLE &&
           (op->flags & PASH_OP_SIGNAL ||
            (op->flags & PASH_OP_STRIDED && op->blocks > pash_batch_limit() / op->bytes));
}

/* Batches are applied in order, but nothing orders a transfer, so across a fence everything waits
 * for earlier transfers, and a transfer for earlier batches. */
static bool passes_fence(const struct pash_channel *channel, struct pash_lane *lane,
                         bool is_transfer)
{
    if (lane->epoch != channel->epoch) {
        if (lane->writing_transfers)
            return false;
        lane->epoch = channel->epoch;
        lane->fenced_batch = lane->last_batch;
    }
    if (!is_transfer || lane->fenced_batch <= lane->link->acknowledged)
        return true;
    pash_link_demand(lane->link, lane->fenced_batch);
    return false;
}

/* Sends the open batch now, unless it is to gather more. */
static void consider_sending(struct pash_lane *lane, uint8_t flags, bool gathers)
{
    struct pash_link *link = lane->link;

    /* The library's own words are those of collectives and locks: somebody waits for them. */
    if (!pash_settings.ofi_batch ||
        (flags & (PASH_OP_CPU_ATOMIC | PASH_OP_HOLD)) == PASH_OP_CPU_ATOMIC) {
        pash_link_seal(link, PASH_ANSWER_NONE);
        return;
    }
    if (flags & PASH_OP_HOLD || gathers || link->asked > link->acknowledged || link->backlog)
        return;
    /* A lone operation asks for nothing, unless the last one was followed by a quiet. A second asks
     * for the acknowledgement behind which the rest gather. */
    if (lane->was_flushed)
        pash_link_seal(link, PASH_ANSWER_NOW);
    else
        pash_link_seal(link,
                       link->acknowledged < link->sealed ? PASH_ANSWER_SOON : PASH_ANSWER_NONE);
    lane->was_flushed = false;
}

bool pash_channel_post(struct pash_channel *channel, struct pash_op *op, bool streaming)
{
    struct pash_lane *lane = &channel->lanes[op->pe];
    const bool is_transfer = needs_transfer(lane, op);

    if (!lane->link)
        lane->link = pash_link_to(op->pe);
    if (op->kind != PASH_OP_GET && !passes_fence(channel, lane, is_transfer))
        return false;
    if (is_transfer)
        return pash_transfer_start(channel, op);

    const bool gathers = streaming || lane->link->open;
    const bool added = pash_batch_add(lane->link, op, 0);
    pash_lane_note_batch(channel, lane);
    if (added)
        consider_sending(lane, op->flags, gathers);
    return added;
}

/* With no completion, it only sets the acknowledgements going. */
static void await_lane(struct pash_lane *lane, struct pash_completion *completion)
{
    if (lane->last_batch <= lane->link->retired)
        return;
    lane->was_flushed = true;
    if (completion)
        pash_link_await(lane->link, lane->last_batch, completion);
    else
        pash_link_demand(lane->link, lane->last_batch);
}

static void await_batches(struct pash_channel *channel, int pe, struct pash_completion *completion)
{
    if (pe != PASH_EVERY_PE) {
        if (channel->lanes[pe].is_used)
            await_lane(&channel->lanes[pe], completion);
        return;
    }
    for (struct pash_lane **at = &channel->used; *at;) {
        struct pash_lane *lane = *at;
        if (lane->last_batch > lane->link->retired) {
            await_lane(lane, completion);
            at = &lane->next_used;
        } else {
            lane->is_used = false;
            *at = lane->next_used;
        }
    }
}

void pash_channel_flush(struct pash_channel *channel, int pe, struct pash_completion *completion)
{
    const uint64_t ticket = pash_transfers_next_ticket();

    if (!pash_transfers_precede(channel, pe, ticket)) {
        await_batches(channel, pe, completion);
        return;
    }
    struct waiting_flush *flush = pash_calloc(1, sizeof *flush);
    *flush = (struct waiting_flush){waiting_flushes, channel, pe, ticket, completion};
    waiting_flushes = flush;
    pash_completion_raise(completion);
    await_batches(channel, pe, NULL);
}

void pash_channels_advance(void)
{
    for (struct waiting_flush **at = &waiting_flushes; *at;) {
        struct waiting_flush *flush = *at;
        if (pash_transfers_precede(flush->channel, flush->pe, flush->ticket)) {
            at = &flush->next;
            continue;
        }
        *at = flush->next;
        await_batches(flush->channel, flush->pe, flush->completion);
        pash_completion_lower(flush->completion);
        free(flush);
    }
}
