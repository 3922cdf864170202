/* The PMIx server of a job that oshrun runs on one host. Failures end oshrun. */
#ifndef PASH_PMI_SERVER_H
#define PASH_PMI_SERVER_H

#include <hwloc.h>
#include <stdbool.h>
#include <stddef.h>

/* Called on PMIx's thread, before the client gets its answer. */
struct pash_server_callbacks {
    void (*connection)(int rank, bool connected);
    void (*abort)(int rank, int status);
};

/* `counts` has the number of ranks of each program. */
void pash_server_start(const int *counts, size_t program_count, hwloc_topology_t topology,
                       const struct pash_server_callbacks *callbacks);

/* Lets a rank connect, and gives `add` each NAME=VALUE that it needs. */
void pash_server_admit(int rank, void (*add)(const char *assignment, void *argument),
                       void *argument);

void pash_server_stop(bool job_failed);

const char *pash_server_version(void);

#endif
