/* How near a network device is to the cores that this PE runs on. */
#ifndef PASH_TRANSPORTS_OFI_NEAREST_H
#define PASH_TRANSPORTS_OFI_NEAREST_H

#include <hwloc.h>
#include <rdma/fabric.h>
#include <stdbool.h>

/* Loads a topology with I/O devices, and this process's binding. False if either fails. */
bool pash_ofi_nearest_open(hwloc_topology_t *topology, hwloc_cpuset_t *binding);

/* Larger is nearer; 0 for a device that hwloc does not know. */
int pash_ofi_nearness(hwloc_topology_t topology, hwloc_const_cpuset_t binding,
                      const struct fi_info *info);

#endif
