/* Which way an operation goes: as a record, or by RMA. Nothing else decides that. */
#ifndef PASH_TRANSPORTS_NET_ROUTE_H
#define PASH_TRANSPORTS_NET_ROUTE_H

#include "transports/net/grants.h"

/* ASK: for a grant, first. RMA includes native atomics. */
enum pash_net_route { PASH_NET_ROUTE_ASK, PASH_NET_ROUTE_RECORD, PASH_NET_ROUTE_RMA };

/* False if it goes straight into the open batch. */
bool pash_net_route_needs_transfer(const struct pash_net *net, const struct pash_net_pair *pair,
                                   const struct pash_op *op);
/* For the next part of a transfer. `grant` covers that part, or is NULL. `bad_buffer`: the back end
 * would not take the local memory. */
enum pash_net_route pash_net_route(const struct pash_net *net, const struct pash_op *op,
                                   const struct pash_net_grant *grant, bool bad_buffer);

/* The most data that one record carries. Anything larger is better off with RMA. */
static inline size_t pash_net_record_limit(const struct pash_net *net)
{
    return pash_min(16 * PASH_KIB, net->buffers.size - 256);
}

/* Whether its atomic or signal is the provider's to apply. */
static inline bool pash_net_is_native(const struct pash_net *net, const struct pash_op *op)
{
    return net->fabric->native_atomics && !(op->flags & PASH_OP_CPU_ATOMIC) &&
           (op->kind == PASH_OP_ATOMIC || op->flags & PASH_OP_SIGNAL);
}

#endif
