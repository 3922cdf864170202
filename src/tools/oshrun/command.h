/* The command line that gives a job to another launcher. */
#ifndef PASH_OSHRUN_COMMAND_H
#define PASH_OSHRUN_COMMAND_H

#include "tools/oshrun/launchers.h"

struct pash_command {
    struct pash_words settings; /* NAME=VALUE, to add to the launcher's environment */
    struct pash_words words;
    int block; /* where no host is named, so many PEs in a row will share one; or 0 */
};

struct pash_handover {
    const struct pash_options *options;
    const struct pash_placement *placement;
    struct pash_launcher launcher;
    const char *oshrun; /* our own path, which the launcher starts in place of each PE */
    const char *mark;
};

struct pash_command pash_command_for(const struct pash_handover *job);

#endif
