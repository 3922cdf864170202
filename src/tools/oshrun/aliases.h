/* To a launcher, two names of one host would be two hosts. */
#ifndef PASH_OSHRUN_ALIASES_H
#define PASH_OSHRUN_ALIASES_H

#include "tools/oshrun/placement.h"

/* Makes one host of all the names and addresses that lead to it, with or without a user. This
 * host gets its own name. Asks the resolver. */
bool pash_aliases_merge(struct pash_placement *placement, struct pash_problem *problem);

/* What Slurm is likely to call the host. Allocated. */
char *pash_aliases_node_name(const struct pash_host *host);

#endif
