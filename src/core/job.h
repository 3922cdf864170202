/* Who is in the job, and where. Fixed from the first shmem_init until exit. */
#ifndef PASH_CORE_JOB_H
#define PASH_CORE_JOB_H

#include "util/compiler.h"

#include <stdbool.h>
#include <stdint.h>

struct pash_peer {
    int host;           /* hosts are numbered by their lowest PE */
    int local_rank;     /* among the PEs of that host, by PE number */
    uint64_t image;     /* equal for PEs that run the same executable */
    uint64_t constants; /* and for those whose read-only data is the same too */
};

struct pash_job {
    int pe;
    int npes;
    int host;
    int hosts;
    int local_rank;
    int local_count;
    const int *local_pes;          /* ascending */
    const int *host_leaders;       /* the lowest PE of each host */
    const struct pash_peer *peers; /* by PE; one copy a host */
    unsigned pes_per_core;         /* on this machine, rounded up */
    bool crowded;                  /* this machine's PEs outnumber the cores that they share */
    bool any_crowded;              /* so on some machine; the same on every PE */
    bool one_image;                /* every PE runs the same executable */
    bool same_constants;           /* all that run this one have the same read-only data */
    _Atomic bool initialized;      /* between shmem_init and the last shmem_finalize */
};

extern PASH_HIDDEN struct pash_job pash_job;

static inline bool pash_is_neighbour(int pe)
{
    return pash_job.peers[pe].host == pash_job.host;
}

/* By how much timed sleeps are lengthened. Each wake costs some microseconds, which many PEs on one
 * core cannot all afford. */
static inline unsigned pash_sleep_factor(void)
{
    return pash_job.pes_per_core < 8 ? 1 : pash_job.pes_per_core / 4;
}

const char *pash_host_name_of(int pe);

/* Meets the other PEs, maps the neighbours, opens the network and starts the helper threads. Once
 * a process: all of it lasts until exit, so that init after finalize costs little. */
void pash_job_start(uintptr_t world_team);

/* At exit, when no PE needs this one any more. */
void pash_job_stop(void);

#endif
