/* Choosing among a provider's domains: its network cards or interfaces. */
#ifndef PASH_TRANSPORTS_OFI_DOMAINS_H
#define PASH_TRANSPORTS_OFI_DOMAINS_H

#include "transports/net/fabric.h"

#include <rdma/fabric.h>

/* One of the list, on the network `wanted` unless that is 0. NULL if SHMEM_OFI_DOMAIN names none of
 * them. */
const struct fi_info *pash_ofi_domain_choose(const struct fi_info *list, int local_rank,
                                             uint32_t wanted,
                                             struct pash_fabric_networks *networks);

bool pash_ofi_domain_is_loopback(const struct fi_info *info);

#endif
