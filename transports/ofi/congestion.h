/* Congestion control and back-off on the sockets of a TCP provider.
 *
 * BBR paces a connection at the rate that it last saw, which halves the speed of the bursts that
 * PEs exchange on a local network, so it is replaced by Reno. And TCP doubles its pauses during an
 * outage, so they are capped where the kernel can. libfabric has no option for either, so the
 * endpoint's sockets are found by their addresses. No other socket is touched. */
#ifndef PASH_TRANSPORTS_OFI_CONGESTION_H
#define PASH_TRANSPORTS_OFI_CONGESTION_H

#include <stdbool.h>
#include <stdint.h>

/* Names are the provider's; one that is no IP address is ignored. */
void pash_congestion_open(const void *own_name);
void pash_congestion_add_peer(const void *name);
void pash_congestion_close(void);

/* Whether this kernel can cap the pauses; the job's PEs then say whether all can. */
bool pash_congestion_can_cap(void);
void pash_congestion_trust_cap(bool all_can);
/* For how many seconds TCP may stay silent after an outage of SHMEM_PEER_TIMEOUT. */
double pash_congestion_longest_pause(bool is_established);

/* Looks for new sockets if `connections`, a count of those made so far, has grown. */
void pash_congestion_review(unsigned connections, uint64_t now);

#endif
