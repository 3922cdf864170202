/* Host lists, from --host and from host files. */
#ifndef PASH_OSHRUN_HOSTS_H
#define PASH_OSHRUN_HOSTS_H

#include "tools/oshrun/problem.h"

enum { PASH_MOST_PES = 1 << 24 };

struct pash_host {
    char *name; /* letters, digits and ._-@ only, not starting with - */
    int slots;
    int most_slots;  /* max_slots=; 0 for no limit */
    char *canonical; /* the resolver's name for it, once asked; may be NULL */
};

/* Each host stands once, where it was first named; naming it again adds slots. */
struct pash_hosts {
    struct pash_host *items;
    size_t count;
    int slots;
    int *sequence; /* the position of each host that a list or file named, repeats included */
    size_t sequence_length;
    void *index; /* a search tree of the names */
};

/* Each of these adds to `hosts`. */
bool pash_hosts_parse_list(struct pash_hosts *hosts, const char *list,
                           struct pash_problem *problem);
bool pash_hosts_parse_file(struct pash_hosts *hosts, const char *path, const char *bytes,
                           size_t size, struct pash_problem *problem);
bool pash_hosts_read_file(struct pash_hosts *hosts, const char *path, struct pash_problem *problem);

/* The position of a host, whatever the case of its name, or -1. */
int pash_hosts_find(const struct pash_hosts *hosts, const char *name);
/* Adds slots to a host, new or not, and returns its position. */
int pash_hosts_add(struct pash_hosts *hosts, const char *name, int slots);
void pash_hosts_free(struct pash_hosts *hosts);

/* Launchers give names to ssh and to shells, so only harmless ones pass. */
bool pash_host_check_name(const char *name, struct pash_problem *problem);

bool pash_host_is_local(const char *name);
/* What follows USER@, or else all of it. */
const char *pash_host_without_user(const char *name);
/* Whether it has no USER@, or that of oshrun's own user. */
bool pash_host_has_own_user(const char *name);
bool pash_host_is_address(const char *name);

#endif
