/* Which host each PE runs on. oshrun decides, so that every launcher gives the same layout. */
#ifndef PASH_OSHRUN_PLACEMENT_H
#define PASH_OSHRUN_PLACEMENT_H

#include "tools/oshrun/options.h"

struct pash_placement {
    int size;
    struct pash_hosts hosts; /* those with PEs, in order of their first; slots count the PEs */
    int *host_of_rank;       /* NULL when no host was named */
};

/* What a job gets when it names no host. */
struct pash_default_hosts {
    int hosts;
    int slots;
};

/* Also gives each program its count. */
bool pash_place(struct pash_placement *placement, struct pash_options *options,
                struct pash_default_hosts defaults, struct pash_problem *problem);

bool pash_placement_is_local(const struct pash_placement *placement);

#endif
