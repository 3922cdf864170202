/* This process and its ancestors, as /proc shows them. Variables are inherited, so only this tells
 * which of several launchers is nearest. */
#ifndef PASH_PMI_LINEAGE_H
#define PASH_PMI_LINEAGE_H

#include <stdbool.h>
#include <sys/types.h>

/* The processes, from this one up, that all started with the present values of some variables. */
struct pash_lineage {
    int length;     /* 0 if they were set in this process, or /proc does not say */
    pid_t eldest;   /* the one that the launcher started */
    bool has_other; /* one of them is another program that runs on this library */
};

/* `variables` ends with NULL. The line stops short of `launcher`, which may be 0. */
struct pash_lineage pash_lineage_of(const char *const *variables, pid_t launcher);

#endif
