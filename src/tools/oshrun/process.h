/* Starting and ending oshrun's children. */
#ifndef PASH_OSHRUN_PROCESS_H
#define PASH_OSHRUN_PROCESS_H

#include "tools/topology.h"

#include <stdbool.h>
#include <sys/types.h>

struct pash_process_plan {
    char *const *command;
    char *const *environment;
    const char *directory; /* may be NULL */
    hwloc_bitmap_t cpus;   /* may be NULL */
    bool takes_input;
    int input;        /* if it takes input: like `output`, for descriptor 0 */
    int output;       /* becomes its descriptor 1, and is closed here; -1 shares oshrun's */
    int errors;       /* the same for 2 */
    int socket;       /* if above 0, it is inherited under the same number, and closed here */
    bool is_launcher; /* it has its own children to end, should oshrun die */
};

struct pash_process {
    pid_t pid;      /* 0 once reaped */
    bool has_group; /* false when it needs oshrun's terminal */
    int lifeline;   /* closing this ends it and its process group; then -1 */
};

/* Raises the limit on descriptors, for oshrun alone, or says that it is too low. */
void pash_processes_prepare(int pe_count);

struct pash_process pash_process_start(const struct pash_process_plan *plan);

/* For a child that has exited: if it never ran, says why and returns 126 or 127; otherwise 0. */
int pash_process_explain_failure(pid_t pid);

/* Reaches its whole group, if it has one. */
void pash_process_signal(const struct pash_process *process, int number);

/* Kills all that is left of it. */
void pash_process_kill(struct pash_process *process);

/* Kills and reaps every descendant that has lost its parent. */
void pash_processes_sweep(void);

/* The path at which PATH has this program, or NULL. */
char *pash_find_program(const char *name);
char *pash_find_program_in(const char *directories, const char *name);

#endif
