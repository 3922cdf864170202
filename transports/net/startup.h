/* How the PEs of a job come to one provider, one network and one size of message. Each first
 * publishes its terms. Then each starts the best provider that it can and publishes its address,
 * and while they differ, those that are ahead start again further down. */
#ifndef PASH_TRANSPORTS_NET_STARTUP_H
#define PASH_TRANSPORTS_NET_STARTUP_H

#include "transports/net/state.h"

size_t pash_net_terms(struct pash_net *net, void *buffer);
/* Collective. Returns with the back end started and all addresses published, or ends the job. */
void pash_net_agree(struct pash_net *net);

/* This PE's part: the first provider that starts, with buffers. Returns NULL, or why none did. */
const char *pash_net_start(struct pash_net *net, struct pash_fabric_start *start);
void pash_net_stop(struct pash_net *net);

#endif
