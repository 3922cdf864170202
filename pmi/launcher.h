/* Which launcher's job this process belongs to, if any. */
#ifndef PASH_PMI_LAUNCHER_H
#define PASH_PMI_LAUNCHER_H

#include "pmi/client.h"

struct pash_launcher_choice {
    const struct pash_pmi_client *client;
    bool may_be_supervised; /* an oshrun named in the environment is this job's, not an enclosing
                               one's */
    bool is_from_mpi;       /* Open MPI, thinking itself alone, started the PMIx server */
};

/* Takes the place that the innermost launcher offers, so that no child of this process can. Ends
 * the process if that launcher cannot be spoken to. */
struct pash_launcher_choice pash_pmi_choose_client(void);

/* For a job of one process that is from MPI: ends it if the launcher started others too. */
void pash_launcher_refuse_lone_mpi(void);

#endif
