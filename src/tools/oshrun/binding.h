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

/* The CPUs for a PE with this environment, or NULL to leave it unbound. The caller frees them. */
hwloc_bitmap_t pash_binding_cpus(const struct pash_options *options, char *const *environment,
                                 int local_rank, int local_count);

#endif
