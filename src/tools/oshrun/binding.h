/* Which CPUs each PE of a host may use. */
#ifndef PASH_OSHRUN_BINDING_H
#define PASH_OSHRUN_BINDING_H

#include "tools/oshrun/options.h"
#include "tools/topology.h"

/* Objects `first` to `first + count - 1` of `type`, wrapping round. A count of 0 is no binding. */
struct pash_share {
    const char *type;
    int first;
    int count;
};

/* `threads` is OMP_NUM_THREADS, or 0; `objects` counts the cores, or what --bind-to names. */
struct pash_share pash_binding_share(const struct pash_options *options, int threads, int objects,
                                     int local_rank, int local_count);

/* The CPUs for a PE with this environment, or NULL to leave it unbound. The caller frees them. A
 * CPU that this host lacks ends oshrun. */
hwloc_bitmap_t pash_binding_cpus(const struct pash_options *options, char *const *environment,
                                 int rank, int local_rank, int local_count);

/* Whether this host has the CPUs that the flags name, for a job that is all here. */
bool pash_binding_check(const struct pash_options *options, int size, struct pash_problem *problem);

/* The cores that the job may use on this host, or its hardware threads if those count. */
int pash_binding_core_count(const struct pash_options *options);

/* Whether the flags say more than any launcher's own binding could be told. */
bool pash_binding_is_detailed(const struct pash_options *options);

#endif
