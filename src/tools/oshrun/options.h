/* What oshrun's command line asks for. */
#ifndef PASH_OSHRUN_OPTIONS_H
#define PASH_OSHRUN_OPTIONS_H

#include "tools/oshrun/hosts.h"
#include "tools/oshrun/redirection.h"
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

/* --rank-by: the order in which the PEs that the hosts were given get their numbers. */
enum pash_numbering {
    PASH_NUMBER_AS_MAPPED,
    PASH_NUMBER_HOST_BY_HOST,
    PASH_NUMBER_ROUND_HOSTS,
    PASH_NUMBER_ROUND_DOMAINS
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): grouped by subject; there is one
struct pash_options {
    struct pash_program *programs;
    size_t program_count;

    int per_host;         /* -N; 0 if not given */
    const char *per_what; /* --map-by ppr:N:socket counts per_host for each of these instead */
    bool round_robin;     /* --map-by node */
    bool spans;           /* it deals each host a PE for each of its domains at once */
    bool avoids_this_host;
    bool is_sequential; /* --map-by seq */
    bool has_rank_file;
    const char *map_file; /* for either of those two */
    enum pash_numbering numbering;

    /* A domain is a part of a host, such as a socket. The host's PEs are dealt round them. */
    const char *domain;      /* NULL, or the name of an hwloc type */
    int domain_run;          /* so many PEs in a row share one; 0 cuts the PEs into equal runs */
    int domain_count;        /* on this host */
    const char *rank_domain; /* --rank-by socket */
    bool fills_domains;      /* --rank-by core */
    bool packs_cores;        /* --map-by core */
    bool seeks_device;       /* --map-by dist */
    bool names_device;

    const char *bind_to;       /* NULL, "none", or the name of an hwloc type */
    int cores_per_pe;          /* 0 if not given */
    bool binds_to_socket;      /* unless told otherwise */
    bool counts_hwthreads;     /* wherever cores would be counted */
    const char *cpu_set;       /* as in cpu_list.h; may be NULL */
    struct pash_words pe_cpus; /* such a list, or "", for each PE */
    const char *user_binding;  /* Hydra's; then pe_cpus is for each PE of a host, and repeats */
    bool has_kernel_cpus;      /* a rank file has the kernel's numbers */
    bool report_bindings;

    struct pash_words environment; /* NAME=VALUE */
    struct pash_words exported;    /* NAME */
    struct pash_words mca;         /* flag, name, value, flag ... */
    struct pash_words ignored;     /* flags that mean nothing here */

    const char *app_file;
    bool is_in_app_file;
    struct pash_words tuned; /* names and values from tune files, which other members point to */
    const char *default_host_file;
    const char *program_path; /* searched before PATH */
    const char *pid_file;

    const char *launcher;
    const char *remote_shell; /* in place of ssh; may be NULL */
    struct pash_words launcher_arguments;
    const char *pe_hosts; /* the layout, written as PMI_process_mapping is; may be NULL */
    const char *as_pe;    /* the word that marks reports to the first oshrun */

    double timeout;
    struct pash_redirection redirection;
    bool interactive; /* show PE 0's prompts, though its output is no terminal */
    bool dry_run;
    bool help;
    bool version;
};

/* Reads the value of a flag that counts PEs or cores. */
bool pash_take_count(const char *flag, const char *text, int *count, struct pash_problem *problem);

/* The number of PEs, once every program has its count. */
int pash_options_size(const struct pash_options *options);
const struct pash_program *pash_options_program(const struct pash_options *options, int rank);

#endif
