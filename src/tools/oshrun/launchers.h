/* The launchers that oshrun hands a job to, and how each is told what to run where. */
#ifndef PASH_OSHRUN_LAUNCHERS_H
#define PASH_OSHRUN_LAUNCHERS_H

#include "tools/oshrun/placement.h"

enum pash_launcher_kind {
    PASH_LAUNCHER_LOCAL,
    PASH_LAUNCHER_SRUN,
    PASH_LAUNCHER_PRTERUN,
    PASH_LAUNCHER_MPIRUN,
    PASH_LAUNCHER_HYDRA
};

struct pash_launcher {
    enum pash_launcher_kind kind;
    const char *path;
};

/* The number of the allocation that oshrun is in, or NULL. */
const char *pash_slurm_job(void);

bool pash_launcher_choose(struct pash_launcher *launcher, const struct pash_options *options,
                          const struct pash_placement *placement, struct pash_problem *problem);

/* Calls `visit` for each launcher on the PATH, in order of preference. */
void pash_launchers_list(void (*visit)(const char *name, const char *path));

bool pash_launcher_takes_mca(const struct pash_launcher *launcher);

/* Its name for --launcher, and whether that flag has it. */
const char *pash_launcher_name(enum pash_launcher_kind kind);
bool pash_launcher_is(const struct pash_options *options, enum pash_launcher_kind kind);

/* Tells the oshrun of each PE to stop the PE until SIGALRM. Hydra does not pass SIGTSTP on, and
 * Open MPI turns it into a SIGSTOP that misses the PE, so this is one that each passes unchanged.
 */
int pash_launcher_pause_signal(bool is_hydra);

/* Asks srun. */
bool pash_srun_has_pmix(const char *srun);

#endif
