/* oshrun's command line. */
#ifndef PASH_OSHRUN_OPTIONS_H
#define PASH_OSHRUN_OPTIONS_H

#include "tools/oshrun/hosts.h"
#include "tools/oshrun/words.h"

/* Marks the oshrun that another launcher starts in place of each PE. */
#define PASH_AS_PE_FLAG "--as-pe="
/* Its value when no first oshrun listens, as in the command that --dry-run prints. */
#define PASH_NO_MARK "alone"

/* One part of `A : B`. */
struct pash_program {
    struct pash_words command;
    int count;                     /* 0 until given or worked out */
    const char *directory;         /* NULL: oshrun's own */
    struct pash_words environment; /* NAME=VALUE */
    struct pash_hosts hosts;       /* empty: those that the previous program left */
    struct pash_hosts host_file;   /* moved to `hosts` once the flags are read */
};

struct pash_options {
    struct pash_program *programs;
    size_t program_count;

    int per_host;         /* -N; 0 if not given */
    const char *per_what; /* --map-by ppr:N:socket counts per_host for each of these instead */
    bool round_robin;     /* --map-by node */
    const char *bind_to;  /* NULL, "none", or the name of an hwloc type */
    int cores_per_pe;     /* 0 if not given */
    bool report_bindings;

    struct pash_words environment; /* NAME=VALUE */
    struct pash_words exported;    /* NAME */
    struct pash_words mca;         /* flag, name, value, flag ... */
    struct pash_words ignored;     /* flags that mean nothing here */

    const char *launcher;
    struct pash_words launcher_arguments;
    const char *as_pe; /* the word that marks reports to the first oshrun */

    double timeout;
    bool tag_output;
    bool interactive; /* show PE 0's prompts, though its output is no terminal */
    bool dry_run;
    bool help;
    bool version;
};

/* `arguments` ends with NULL, lacks argv[0], and must outlive `options`. */
bool pash_options_parse(struct pash_options *options, char *const *arguments,
                        struct pash_problem *problem);

void pash_options_print_help(FILE *out);

/* The number of PEs, once every program has its count. */
int pash_options_size(const struct pash_options *options);
const struct pash_program *pash_options_program(const struct pash_options *options, int rank);

#endif
