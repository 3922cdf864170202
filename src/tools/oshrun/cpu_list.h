/* Lists of CPUs, as in --cpu-set and rank files: "0,2-3", "*", or "SOCKETS:CORES;SOCKETS:CORES". */
#ifndef PASH_OSHRUN_CPU_LIST_H
#define PASH_OSHRUN_CPU_LIST_H

#include "tools/oshrun/problem.h"
#include "tools/topology.h"

/* Only its form: the CPUs may be another host's. */
bool pash_cpu_list_check(const char *list, struct pash_problem *problem);

/* Adds a checked list's CPUs on this host to `cpus`. The numbers count the objects of type `unit`
 * that oshrun may use; or, if that is NULL, they are the kernel's. */
bool pash_cpu_list_resolve(const char *list, const char *unit, hwloc_bitmap_t cpus,
                           struct pash_problem *problem);

/* How many objects of a type have a CPU of `within`, and the one at `index` of those, or NULL. */
int pash_cpus_count(hwloc_const_bitmap_t within, const char *type);
hwloc_obj_t pash_cpus_object(hwloc_const_bitmap_t within, const char *type, int index);

/* An empty set, which the caller frees. */
hwloc_bitmap_t pash_cpus_new(void);
void pash_cpus_add(hwloc_bitmap_t cpus, hwloc_const_bitmap_t more);
void pash_cpus_limit(hwloc_bitmap_t cpus, hwloc_const_bitmap_t limit);
/* All that oshrun may use. */
hwloc_const_bitmap_t pash_cpus_all(void);

#endif
