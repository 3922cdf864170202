/* Congestion control and back-off on the sockets of a TCP provider.
 *
 * BBR paces a connection at the rate that it last saw, which halves the speed of the bursts that
 * PEs exchange on a local network, so it is replaced by Reno. And TCP doubles its pauses during an
 * outage, so they are capped where the kernel can. libfabric has no option for either, so the
 * endpoint's sockets are found by their addresses. No other socket is touched. */
#ifndef PASH_TRANSPORTS_OFI_CONGESTION_H
#define PASH_TRANSPORTS_OFI_CONGESTION_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

union pash_ofi_ip_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct pash_ofi_congestion {
    bool replacing, capping;
    union pash_ofi_ip_address own, *peers;
    size_t peer_count;
    unsigned reviewed;
    uint64_t next_search;
};

/* Names are the provider's; one that is no IP address is ignored. */
void pash_ofi_congestion_open(struct pash_ofi_congestion *congestion, const void *own_name);
void pash_ofi_congestion_add_peer(struct pash_ofi_congestion *congestion, const void *name);
void pash_ofi_congestion_close(struct pash_ofi_congestion *congestion);

/* Whether this kernel can cap the pauses. */
bool pash_ofi_congestion_can_cap(void);
/* For how many seconds TCP may stay silent after an outage of SHMEM_PEER_TIMEOUT. */
double pash_ofi_congestion_longest_pause(bool is_capped);

/* Looks for new sockets if `connections`, a count of those made so far, has grown. */
void pash_ofi_congestion_review(struct pash_ofi_congestion *congestion, unsigned connections);

#endif
