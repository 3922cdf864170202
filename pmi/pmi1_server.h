/* The PMI-1 server of a job that oshrun runs on one host, for an MPI such as MPICH that speaks
 * nothing else. It has no thread: the callbacks run inside pash_pmi1_server_serve. */
#ifndef PASH_PMI_PMI1_SERVER_H
#define PASH_PMI_PMI1_SERVER_H

#include "pmi/server.h"

/* Returns a descriptor that is readable when there are requests. */
int pash_pmi1_server_start(int size, const struct pash_server_callbacks *callbacks);

/* Gives `add` each NAME=VALUE that a rank needs. Returns the descriptor that the rank must inherit,
 * which the caller closes. `program` counts from 0. */
int pash_pmi1_server_admit(int rank, int program,
                           void (*add)(const char *assignment, void *argument), void *argument);

/* Answers all that has arrived, without waiting. Does nothing if there is no server. */
void pash_pmi1_server_serve(void);

#endif
