#include "tools/topology.h"

#include "util/error.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>

static void init_without_plugins(hwloc_topology_t *topology)
{
    /* The plugins find GPUs and displays, and loading them takes longer than a small job. */
    static const char variable[] = "HWLOC_PLUGINS_PATH";
    const bool hidden = !getenv(variable) && setenv(variable, "", 0) == 0;

    if (hwloc_topology_init(topology) != 0)
        pash_fatal_errno("start hwloc", errno);
    if (hidden)
        (void)unsetenv(variable);
}

hwloc_topology_t pash_topology(void)
{
    static hwloc_topology_t topology;

    if (topology)
        return topology;
    init_without_plugins(&topology);
    hwloc_bitmap_t mine = hwloc_bitmap_alloc();
    if (!mine || hwloc_topology_load(topology) != 0)
        pash_fatal_errno("read this host's topology", errno);
    if (hwloc_topology_is_thissystem(topology) &&
        hwloc_get_cpubind(topology, mine, HWLOC_CPUBIND_THREAD) == 0 &&
        hwloc_topology_restrict(topology, mine, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS) != 0)
        pash_fatal_errno("limit the topology to this process's CPUs", errno);
    hwloc_bitmap_free(mine);
    return topology;
}

static int depth_of(const char *name)
{
    hwloc_obj_type_t type = HWLOC_OBJ_MACHINE;

    if (hwloc_type_sscanf(name, &type, NULL, 0) != 0)
        pash_fatal("hwloc knows no \"%s\"", name);
    if (type == HWLOC_OBJ_CORE)
        return hwloc_get_type_or_below_depth(pash_topology(), type);
    return hwloc_get_type_or_above_depth(pash_topology(), type);
}

int pash_topology_count(const char *type)
{
    return (int)hwloc_get_nbobjs_by_depth(pash_topology(), depth_of(type));
}

hwloc_obj_t pash_topology_object(const char *type, int index)
{
    return hwloc_get_obj_by_depth(pash_topology(), depth_of(type), (unsigned)index);
}
