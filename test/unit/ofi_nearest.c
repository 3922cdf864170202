#include "transports/ofi/nearest.h"

#include <criterion/criterion.h>

#define SETS(cpus, nodes)                                                      \
    " cpuset=\"" cpus "\" complete_cpuset=\"" cpus "\" nodeset=\"" nodes "\" " \
    "complete_nodeset=\"" nodes "\""
#define PACKAGE(index, mask, bus, name)                                                         \
    "<object type=\"Package\" os_index=\"" index "\"" SETS(                                     \
        mask, mask) ">\n"                                                                       \
                    "<object type=\"NUMANode\" os_index=\"" index "\"" SETS(                    \
                        mask, mask) "/>\n"                                                      \
                                    "<object type=\"PU\" os_index=\"" index "\"" SETS(          \
                                        mask,                                                   \
                                        mask) "/>\n"                                            \
                                              "<object type=\"PCIDev\" pci_busid=\"0000:" bus   \
                                              ":00.0\" "                                        \
                                              "pci_type=\"0207 [15b3:101b] [15b3:0007] 00\">\n" \
                                              "<object type=\"OSDev\" name=\"" name             \
                                              "\" osdev_type=\"3\"/>\n</object>\n</object>\n"

/* Two packages, each with one core and one card. */
static const char machine[] =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<topology version=\"2.0\">\n"
    "<object type=\"Machine\" os_index=\"0\"" SETS(
        "0x3", "0x3") " allowed_cpuset=\"0x3\" allowed_nodeset=\"0x3\">\n" PACKAGE("0", "0x1", "10",
                                                                                   "mlx5_0")
        PACKAGE("1", "0x2", "90", "mlx5_1") "</object>\n</topology>\n";

static int nearness(unsigned long cpus, const char *name, uint8_t pci_bus)
{
    struct fi_bus_attr bus = {.bus_type = FI_BUS_PCI, .attr.pci.bus_id = pci_bus};
    struct fid_nic nic = {.bus_attr = &bus};
    struct fi_domain_attr domain = {.name = (char *)name};
    const struct fi_info info = {.domain_attr = &domain, .nic = pci_bus ? &nic : NULL};
    hwloc_cpuset_t binding = hwloc_bitmap_alloc();
    hwloc_topology_t topology;

    cr_assert_eq(hwloc_bitmap_from_ulong(binding, cpus), 0);
    cr_assert_eq(hwloc_topology_init(&topology), 0);
    cr_assert_eq(hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL), 0);
    cr_assert_eq(hwloc_topology_set_xmlbuffer(topology, machine, sizeof machine), 0);
    cr_assert_eq(hwloc_topology_load(topology), 0);
    const int result = pash_ofi_nearness(topology, binding, &info);
    hwloc_topology_destroy(topology);
    hwloc_bitmap_free(binding);
    return result;
}

Test(ofi_nearest, prefers_the_card_on_the_same_package)
{
    cr_assert_gt(nearness(1, "mlx5_0", 0), nearness(1, "mlx5_1", 0));
    cr_assert_gt(nearness(2, "mlx5_1", 0), nearness(2, "mlx5_0", 0));
    cr_assert_gt(nearness(2, "cxi1", 0x90), nearness(2, "cxi0", 0x10));
}

Test(ofi_nearest, has_no_preference_when_unbound)
{
    cr_assert_eq(nearness(3, "mlx5_0", 0), nearness(3, "mlx5_1", 0));
}

Test(ofi_nearest, ranks_an_unknown_device_last)
{
    cr_assert_gt(nearness(1, "mlx5_1", 0), nearness(1, "veth0", 0));
}
