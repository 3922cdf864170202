/* The deprecated collectives over an active set. pWrk is never touched. */
#ifndef PASH_API_ACTIVE_SETS_H
#define PASH_API_ACTIVE_SETS_H

#include "api/collective_arguments.h"

struct pash_active_set_arguments {
    int start;
    int log_stride;
    int size;
    long *psync;
};

/* Checks the call and runs it. */
void pash_active_set_collective(const struct pash_active_set_arguments *set,
                                struct pash_collective *call);

#endif
