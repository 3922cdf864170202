/* A PE's socket to the oshrun process that supervises it. It carries what PMIx and PMI-1 cannot,
 * and lets each side see the other die, whatever wrappers stand between them. */
#ifndef PASH_PMI_LINK_H
#define PASH_PMI_LINK_H

#include <stdbool.h>
#include <stdint.h>

/* "RANK SIZE NAME", where NAME is an abstract SOCK_SEQPACKET address. */
#define PASH_LINK_VARIABLE "PASHMINA_SUPERVISOR"

enum pash_link_kind {
    /* From the PE. */
    PASH_LINK_JOIN,      /* value: its rank */
    PASH_LINK_ACTIVE,    /* value: whether it is now between shmem_init and shmem_finalize */
    PASH_LINK_ABORT,     /* value: the job's status */
    PASH_LINK_NO_REPORT, /* answers PASH_LINK_REPORT, with the same value */
    /* To the PE. */
    PASH_LINK_REPORT, /* value: whether the job has timed out */
    PASH_LINK_FLUSH   /* the PE is about to be killed; it sends this back when it has flushed */
};

struct pash_link_message {
    int32_t kind;
    int32_t value;
};

/* Does nothing if no oshrun supervises this rank of this job. */
void pash_link_open(int rank, int size);

/* False without a link. */
bool pash_link_send(enum pash_link_kind kind, int value);

#endif
