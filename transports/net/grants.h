/* What peers have said of how to reach their memory, with the keys unpacked. */
#ifndef PASH_TRANSPORTS_NET_GRANTS_H
#define PASH_TRANSPORTS_NET_GRANTS_H

#include "transports/net/state.h"

struct pash_net_grant {
    struct pash_net_grant *next;
    uint64_t segment, offset, size, flags; /* as in struct pash_wire_grant */
    void *key;                             /* NULL if only records reach it */
    unsigned holds;                        /* by the peer's list, transfers and their chunks */
};

/* One that is remembered, or NULL. */
struct pash_net_grant *pash_net_grant_around(const struct pash_net_peer *peer,
                                             struct pash_address address);

/* These return a grant that the caller must drop. A peer's latest are remembered, but for those
 * that are good for one transfer. */
struct pash_net_grant *pash_net_grant_learn(struct pash_net_peer *peer,
                                            const struct pash_wire_grant *sent);
struct pash_net_grant *pash_net_grant_find(const struct pash_net_peer *peer,
                                           struct pash_address address);
/* Takes NULL too, and leaves that. */
void pash_net_grant_drop(const struct pash_net *net, struct pash_net_grant **grant);
void pash_net_grants_forget(struct pash_net_peer *peer, size_t kept);

static inline bool pash_net_grant_covers(const struct pash_net_grant *grant,
                                         struct pash_address address)
{
    return grant->segment == address.segment && address.offset - grant->offset < grant->size;
}

#endif
