#include "transports/ofi/nearest.h"

#include <string.h>

bool pash_ofi_nearest_open(hwloc_topology_t *topology, hwloc_cpuset_t *binding)
{
    if (hwloc_topology_init(topology) != 0)
        return false;
    *binding = hwloc_bitmap_alloc();
    if (*binding &&
        hwloc_topology_set_io_types_filter(*topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT) == 0 &&
        hwloc_topology_load(*topology) == 0 &&
        hwloc_get_cpubind(*topology, *binding, HWLOC_CPUBIND_THREAD) == 0)
        return true;
    hwloc_bitmap_free(*binding);
    hwloc_topology_destroy(*topology);
    return false;
}

static hwloc_obj_t find_device(hwloc_topology_t topology, const struct fi_info *info)
{
    if (info->nic && info->nic->bus_attr && info->nic->bus_attr->bus_type == FI_BUS_PCI) {
        const struct fi_pci_attr *pci = &info->nic->bus_attr->attr.pci;
        hwloc_obj_t device = hwloc_get_pcidev_by_busid(topology, pci->domain_id, pci->bus_id,
                                                       pci->device_id, pci->function_id);
        if (device)
            return device;
    }
    for (hwloc_obj_t device = hwloc_get_next_osdev(topology, NULL); device;
         device = hwloc_get_next_osdev(topology, device))
        if (device->name && strcmp(device->name, info->domain_attr->name) == 0)
            return device;
    return NULL;
}

int pash_ofi_nearness(hwloc_topology_t topology, hwloc_const_cpuset_t binding,
                      const struct fi_info *info)
{
    hwloc_obj_t device = find_device(topology, info);
    if (!device)
        return 0;
    /* The depth of the smallest part of the machine that holds both. */
    hwloc_obj_t part = hwloc_get_non_io_ancestor_obj(topology, device);
    while (part->parent && (part->depth < 0 || !hwloc_bitmap_isincluded(binding, part->cpuset)))
        part = part->parent;
    return 1 + part->depth;
}
