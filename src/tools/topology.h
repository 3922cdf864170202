/* This host's hardware, as the tools see it. */
#ifndef PASH_TOOLS_TOPOLOGY_H
#define PASH_TOOLS_TOPOLOGY_H

#include <hwloc.h>

/* Loaded at the first call, and limited to the CPUs that this process may use. */
hwloc_topology_t pash_topology(void);

/* How many objects there are of a type such as "core" or "package"; at least 1. */
int pash_topology_count(const char *type);

/* One of those objects. A type that hwloc cannot see gives way to the nearest that it can. */
hwloc_obj_t pash_topology_object(const char *type, int index);

#endif
