/* Runs a job through another launcher. */
#ifndef PASH_OSHRUN_HANDOVER_H
#define PASH_OSHRUN_HANDOVER_H

#include "tools/oshrun/launchers.h"

/* Returns the exit status. With --dry-run it only prints the command. */
int pash_hand_over(const struct pash_options *options, const struct pash_placement *placement,
                   struct pash_launcher launcher);

#endif
