/* The two lanes to a PE. The direct one is the pair with that PE. The host's lane is a pair with
 * its gateway: the one PE of its host that applies, through shared memory, the streams that this PE
 * sends there. Each lane keeps its own order, and this module keeps the order between them. */
#ifndef PASH_TRANSPORTS_NET_LANE_H
#define PASH_TRANSPORTS_NET_LANE_H

#include "transports/net/state.h"

/* The pair that an operation must take, with its peer; or NULL if it must wait. `streaming`: it is
 * known to be part of a stream. */
struct pash_net_pair *pash_net_lane_choose(struct pash_channel *channel, const struct pash_op *op,
                                           bool streaming);

/* The lane of that PE's host, or NULL in a job that has none. */
PASH_INLINE struct pash_net_pair *pash_net_host_lane(const struct pash_channel *channel, int pe)
{
    return channel->hosts ? &channel->hosts[channel->net->directory.layout.seats[pe].host] : NULL;
}

PASH_INLINE bool pash_net_is_shared(const struct pash_seat *seat, struct pash_address address)
{
    return seat->local_rank < PASH_WIRE_NEIGHBOURS && address.segment < PASH_FIXED_SEGMENTS &&
           seat->shared_segments >> address.segment & 1;
}

#endif
