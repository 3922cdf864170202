#include "transports/net/route.h"

#include "transports/net/buffers.h"

/* Beyond this, the two copies that RMA saves are worth its set-up. */
#define LONGEST_COPIED (16 * PASH_KIB)
/* A put and its flag leave at once, and later ones gather, as with batches. */
enum { LONE_TRANSFERS = 2 };

static bool wants_rma(const struct pash_net *net, const struct pash_op *op)
{
    if (op->kind == PASH_OP_ATOMIC)
        return pash_net_is_native(net, op);
    return op->bytes > pash_min(LONGEST_COPIED, pash_net_record_limit(net)) ||
           op->flags & PASH_OP_LOCAL_DEVICE;
}

bool pash_net_is_plain_record(const struct pash_net *net, const struct pash_op *op)
{
    return !wants_rma(net, op) && !pash_net_is_native(net, op) && !(op->flags & PASH_OP_FALLIBLE);
}

/* A put by RMA waits a round trip, which is wasted unless a quiet is about to. */
static bool saves_a_wait(const struct pash_net_pair *pair, const struct pash_op *op)
{
    return op->kind == PASH_OP_PUT && op->bytes <= pash_net_record_limit(pair->peer->net) &&
           !(op->flags & PASH_OP_LOCAL_DEVICE) && (pair->expects_flag || !pair->expects_flush);
}

static bool needs_transfer(const struct pash_net *net, const struct pash_net_pair *pair,
                           const struct pash_op *op)
{
    if ((wants_rma(net, op) && !saves_a_wait(pair, op)) || pash_net_is_native(net, op))
        return true;
    if (op->kind == PASH_OP_ATOMIC && op->local && pair->atomic_transfers)
        return true; /* it must not pass them */
    /* What takes several records needs a lease to fail as a whole. */
    return op->flags & PASH_OP_FALLIBLE &&
           (op->flags & PASH_OP_SIGNAL ||
            (op->flags & PASH_OP_STRIDED && op->blocks > pash_net_record_limit(net) / op->bytes));
}

/* A signal needs the target's CPU anyway, so one message with its data is the shortest way. */
static bool is_lone(const struct pash_net_pair *pair, const struct pash_op *op, bool gathers)
{
    const struct pash_net_peer *peer = pair->peer;

    if (op->kind == PASH_OP_ATOMIC ||
        op->flags & (PASH_OP_STRIDED | PASH_OP_SIGNAL | PASH_OP_FALLIBLE))
        return false;
    if (op->kind == PASH_OP_GET)
        return op->flags & PASH_OP_AWAITED;
    if (gathers || op->flags & PASH_OP_HOLD || peer->open || peer->backlog)
        return false;
    /* Behind a fence, a record need not wait for what is in flight. */
    return peer->transfers < LONE_TRANSFERS && pair->fenced_batch <= peer->acknowledged &&
           (!pair->expects_flag || pash_net_orders_writes(peer->net));
}

enum pash_net_way pash_net_way(const struct pash_net_pair *pair, const struct pash_op *op,
                               bool gathers)
{
    const struct pash_net *net = pair->peer->net;

    if (needs_transfer(net, pair, op))
        return PASH_NET_WAY_TRANSFER;
    /* RMA carries no time. */
    if (!net->fabric->rma_is_passive || net->directory.clock_lead || !is_lone(pair, op, gathers))
        return PASH_NET_WAY_RECORD;
    const struct pash_net_grant *grant = pash_net_grant_around(pair->peer, op->remote);
    if (!grant)
        return PASH_NET_WAY_RECORD_AND_ASK;
    return grant->key && pash_net_buffers_can_lend(net) ? PASH_NET_WAY_LONE : PASH_NET_WAY_RECORD;
}

enum pash_net_route pash_net_route(const struct pash_net *net, const struct pash_op *op,
                                   enum pash_net_way way, const struct pash_net_grant *grant,
                                   bool bad_buffer)
{
    const bool by_rma = way == PASH_NET_WAY_LONE || wants_rma(net, op);

    if (!grant)
        return by_rma || op->flags & PASH_OP_FALLIBLE ? PASH_NET_ROUTE_ASK : PASH_NET_ROUTE_RECORD;
    /* The target's decoder refuses what a card might apply wrongly. */
    if (op->kind == PASH_OP_ATOMIC && grant->flags & PASH_GRANT_DEVICE)
        return PASH_NET_ROUTE_RECORD;
    return by_rma && grant->key && !bad_buffer ? PASH_NET_ROUTE_RMA : PASH_NET_ROUTE_RECORD;
}
