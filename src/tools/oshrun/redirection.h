/* Where the PEs' input comes from, and where their output goes. */
#ifndef PASH_OSHRUN_REDIRECTION_H
#define PASH_OSHRUN_REDIRECTION_H

#include "tools/oshrun/hosts.h"

enum { PASH_INPUT_NONE = -1, PASH_INPUT_ALL = -2 };

/* In a pattern, %r is the PE, %R the same padded with zeros, %h its host, %g 0, and %% a %. */
struct pash_redirection {
    int reader;        /* the PE that gets standard input, or one of the above */
    const char *label; /* a pattern to start each line; may be NULL */
    char *files[2];    /* patterns of absolute paths, for output and for errors; may be NULL */
    bool copies;       /* what goes to those files is also shown */
    bool merges;       /* errors go where output does */
    bool timestamps;
};

#define PASH_USUAL_LABEL "[%r] "

bool pash_redirection_take_reader(struct pash_redirection *redirection, const char *text,
                                  struct pash_problem *problem);
bool pash_redirection_take_label(struct pash_redirection *redirection, const char *pattern,
                                 struct pash_problem *problem);
/* `target` is 1 or 2. */
bool pash_redirection_take_file(struct pash_redirection *redirection, int target,
                                const char *pattern, struct pash_problem *problem);
/* The value of Open MPI 4's --output-filename, and of Open MPI 5's --output. */
bool pash_redirection_take_directory(struct pash_redirection *redirection, const char *text,
                                     struct pash_problem *problem);
bool pash_redirection_take_list(struct pash_redirection *redirection, const char *list,
                                struct pash_problem *problem);

/* For a PE of this host. Allocated; NULL if the pattern is. */
char *pash_redirection_expand(const char *pattern, int rank, int size);

/* Opens a PE's file for `target`, making its directories; -1 if it has none. A failure ends oshrun.
 */
int pash_redirection_open(const struct pash_redirection *redirection, int target, int rank,
                          int size);

/* Empties the files that several PEs will append to, before any starts. */
void pash_redirection_clear_shared(const struct pash_redirection *redirection,
                                   const struct pash_hosts *hosts);

#endif
