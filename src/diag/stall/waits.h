/* Where this PE's threads are, and what they wait for. */
#ifndef PASH_DIAG_STALL_WAITS_H
#define PASH_DIAG_STALL_WAITS_H

#include "diag/symbols/source.h"

enum { PASH_MOST_THREADS_SHOWN = 4 };

struct pash_whereabouts {
    bool waits;
    bool in_collective; /* known only under the checks */
    char routine[62];
    char detail[192]; /* what it waits for */
    struct pash_place place;
};

/* Naming the team of a wait takes the collectives off their short way. */
void pash_waits_listen(bool names_teams);

/* Returns how many threads it has described. */
size_t pash_describe_threads(struct pash_whereabouts threads[PASH_MOST_THREADS_SHOWN]);

#endif
