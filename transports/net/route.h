/* Which way an operation goes: as a record, or by RMA. Nothing else decides that. */
#ifndef PASH_TRANSPORTS_NET_ROUTE_H
#define PASH_TRANSPORTS_NET_ROUTE_H

#include "transports/net/grants.h"

enum pash_net_way {
    PASH_NET_WAY_RECORD,         /* straight into the open batch */
    PASH_NET_WAY_RECORD_AND_ASK, /* the same, but with a grant the next one could go alone */
    PASH_NET_WAY_LONE,           /* small, yet by RMA, through a message buffer */
    PASH_NET_WAY_TRANSFER,
};

/* For a new operation, once it has passed any fence. `gathers`: it is part of a stream. */
enum pash_net_way pash_net_way(const struct pash_net_pair *pair, const struct pash_op *op,
                               bool gathers);

/* Whether records alone can carry it, whatever else is in flight. */
bool pash_net_is_plain_record(const struct pash_net *net, const struct pash_op *op);

/* ASK: for a grant, first. RMA includes native atomics. */
enum pash_net_route { PASH_NET_ROUTE_ASK, PASH_NET_ROUTE_RECORD, PASH_NET_ROUTE_RMA };

/* For the next part of a transfer that took `way`. `grant` covers that part, or is NULL.
 * `bad_buffer`: the back end would not take the local memory. */
enum pash_net_route pash_net_route(const struct pash_net *net, const struct pash_op *op,
                                   enum pash_net_way way, const struct pash_net_grant *grant,
                                   bool bad_buffer);

/* The most data that one record carries. */
static inline size_t pash_net_record_limit(const struct pash_net *net)
{
    return net->buffers.size - 256;
}

/* Whether its atomic or signal is the provider's to apply. */
static inline bool pash_net_is_native(const struct pash_net *net, const struct pash_op *op)
{
    return net->fabric->native_atomics && !(op->flags & PASH_OP_CPU_ATOMIC) &&
           (op->kind == PASH_OP_ATOMIC || op->flags & PASH_OP_SIGNAL);
}

/* Whether whatever is issued after a write lands after it. Native atomics never promise that. */
static inline bool pash_net_orders_writes(const struct pash_net *net)
{
    return net->fabric->orders_writes && !net->fabric->native_atomics;
}

#endif
