/* SHMEM_ALGORITHMS, which overrides the automatic choices. docs/collectives.md explains each. */
#ifndef PASH_COLL_ALGORITHMS_H
#define PASH_COLL_ALGORITHMS_H

#include "coll/kernels.h"
#include "util/compiler.h"

enum pash_algorithm {
    PASH_AUTO,
    PASH_FLAT,
    PASH_TREE,
    PASH_BINARY,
    PASH_INLINED,
    PASH_DIRECT,
    PASH_DOUBLING,
    PASH_RING,
    PASH_CHAIN,
    PASH_PACKED,
    PASH_BRUCK,
    PASH_LEADERS,
    PASH_BUNDLES,
};

struct pash_algorithms {
    enum pash_algorithm sync;
    enum pash_algorithm broadcast;
    enum pash_algorithm reduce; /* and scans */
    enum pash_algorithm collect;
    enum pash_algorithm alltoall;
    enum pash_algorithm gather; /* and scatter */
    enum pash_instructions kernels;
    int stripes; /* the most for a reduction across hosts, set as "lanes"; 0 to choose */
    /* Treat each host as several: runs of `host_size` PEs, or `host_cycle` dealt in turn. */
    int host_size;
    int host_cycle;
};

/* Written once, by pash_algorithms_load at start-up. */
extern PASH_HIDDEN struct pash_algorithms pash_algorithms;

/* `text` may be NULL. On an invalid one, returns false and says why. */
bool pash_algorithms_parse(const char *text, struct pash_algorithms *algorithms, char *problem,
                           size_t problem_size);

/* Fills pash_algorithms from the setting, or ends the job. */
void pash_algorithms_load(void);

static inline pash_kernel *pash_kernel_for(enum pash_element element, enum pash_operator operation)
{
    return pash_kernel_in(pash_algorithms.kernels, element, operation);
}

#endif
