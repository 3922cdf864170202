/* Which PE an oshrun stands for, when another launcher has started it. */
#ifndef PASH_OSHRUN_OWN_PLACE_H
#define PASH_OSHRUN_OWN_PLACE_H

#include "tools/oshrun/options.h"

struct pash_own_place {
    int rank;
    int local_rank; /* among this host's PEs; 0 of 1 if nothing tells */
    int local_count;
};

struct pash_own_place pash_own_place_find(const struct pash_options *options);

#endif
