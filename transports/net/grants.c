#include "transports/net/grants.h"

#include "util/error.h"

#include <stdlib.h>

enum { MOST_GRANTS = 64 }; /* for each peer; older ones can be asked for again */

void pash_net_grant_drop(const struct pash_net *net, struct pash_net_grant **grant)
{
    if (*grant && --(*grant)->holds == 0) {
        if ((*grant)->key)
            net->ops->free_key((*grant)->key);
        free(*grant);
    }
    *grant = NULL;
}

void pash_net_grants_forget(struct pash_net_peer *peer, size_t kept)
{
    struct pash_net_grant **at = &peer->grants;
    for (; *at && kept > 0; kept--)
        at = &(*at)->next;
    for (struct pash_net_grant *old; (old = *at); pash_net_grant_drop(peer->net, &old))
        *at = old->next;
}

struct pash_net_grant *pash_net_grant_around(const struct pash_net_peer *peer,
                                             struct pash_address address)
{
    struct pash_net_grant *grant = peer->grants;
    while (grant && !pash_net_grant_covers(grant, address))
        grant = grant->next;
    return grant;
}

struct pash_net_grant *pash_net_grant_find(const struct pash_net_peer *peer,
                                           struct pash_address address)
{
    struct pash_net_grant *grant = pash_net_grant_around(peer, address);
    if (grant)
        grant->holds++;
    return grant;
}

struct pash_net_grant *pash_net_grant_learn(struct pash_net_peer *peer,
                                            const struct pash_wire_grant *sent)
{
    struct pash_net *net = peer->net;
    const bool known =
        pash_net_grant_around(peer, (struct pash_address){sent->segment, sent->offset});
    struct pash_net_grant *grant = pash_calloc(1, sizeof *grant);

    *grant = (struct pash_net_grant){peer->grants, sent->segment, sent->offset,
                                     sent->size,   sent->flags,   .holds = 1};
    if (sent->flags & PASH_GRANT_RMA)
        grant->key = net->ops->unpack_key(net->fabric, peer->address, sent->key);
    if (!known && !(sent->flags & (PASH_GRANT_LEASED | PASH_GRANT_ONCE))) {
        grant->holds++;
        peer->grants = grant;
        pash_net_grants_forget(peer, MOST_GRANTS);
    }
    return grant;
}
