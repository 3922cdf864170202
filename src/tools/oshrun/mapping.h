/* The values of --map-by, --rank-by and --bind-to, in Open MPI's and Hydra's words. */
#ifndef PASH_OSHRUN_MAPPING_H
#define PASH_OSHRUN_MAPPING_H

#include "tools/oshrun/options.h"

bool pash_mapping_take_map_by(struct pash_options *options, const char *policy,
                              struct pash_problem *problem);
bool pash_mapping_take_rank_by(struct pash_options *options, const char *policy,
                               struct pash_problem *problem);
bool pash_mapping_take_bind_to(struct pash_options *options, const char *policy,
                               struct pash_problem *problem);
/* TYPE:COUNT, by which the first oshrun passes on `domain` and `domain_run`. */
bool pash_mapping_take_domain(struct pash_options *options, const char *text,
                              struct pash_problem *problem);

/* Works out what depends on several flags, or on the hardware. This host's stands for all. */
bool pash_mapping_settle(struct pash_options *options, struct pash_problem *problem);

#endif
