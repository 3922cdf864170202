#include "transports/net/route.h"

static bool wants_rma(const struct pash_net *net, const struct pash_op *op)
{
    if (op->kind == PASH_OP_ATOMIC)
        return pash_net_is_native(net, op);
    return op->bytes > pash_net_record_limit(net) || op->flags & PASH_OP_LOCAL_DEVICE;
}

bool pash_net_route_needs_transfer(const struct pash_net *net, const struct pash_net_pair *pair,
                                   const struct pash_op *op)
{
    if (wants_rma(net, op) || pash_net_is_native(net, op))
        return true;
    if (op->kind == PASH_OP_ATOMIC && op->local && pair->atomic_transfers)
        return true; /* it must not pass them */
    /* What takes several records needs a lease to fail as a whole. */
    return op->flags & PASH_OP_FALLIBLE &&
           (op->flags & PASH_OP_SIGNAL ||
            (op->flags & PASH_OP_STRIDED && op->blocks > pash_net_record_limit(net) / op->bytes));
}

enum pash_net_route pash_net_route(const struct pash_net *net, const struct pash_op *op,
                                   const struct pash_net_grant *grant, bool bad_buffer)
{
    if (!grant)
        return wants_rma(net, op) || op->flags & PASH_OP_FALLIBLE ? PASH_NET_ROUTE_ASK
                                                                  : PASH_NET_ROUTE_RECORD;
    /* The target's decoder refuses what a card might apply wrongly. */
    if (op->kind == PASH_OP_ATOMIC && grant->flags & PASH_GRANT_DEVICE)
        return PASH_NET_ROUTE_RECORD;
    return wants_rma(net, op) && grant->key && !bad_buffer ? PASH_NET_ROUTE_RMA
                                                           : PASH_NET_ROUTE_RECORD;
}
