/* Choosing among a provider's domains: its network cards or interfaces. */
#ifndef PASH_TRANSPORTS_OFI_DOMAINS_H
#define PASH_TRANSPORTS_OFI_DOMAINS_H

#include <rdma/fabric.h>
#include <stdbool.h>

/* Cards are taken to reach each other if they share a fabric and an IP subnet. A network is a hash
 * of those, and never 0. All are 0 where the choice is not ours. */
enum { PASH_MOST_NETWORKS = 16 };
struct pash_networks {
    uint32_t chosen;
    uint32_t present[PASH_MOST_NETWORKS]; /* those with the most cards first */
};

/* One of the list, on the network `wanted` unless that is 0. NULL if SHMEM_OFI_DOMAIN names none of
 * them. */
const struct fi_info *pash_domain_choose(const struct fi_info *list, int local_rank,
                                         uint32_t wanted, struct pash_networks *networks);

bool pash_networks_have(const struct pash_networks *networks, uint32_t network);
bool pash_domain_is_loopback(const struct fi_info *info);

#endif
