/* Open MPI's rank files, whose lines are "rank N=HOST slot=CPUS". */
#ifndef PASH_OSHRUN_RANK_FILE_H
#define PASH_OSHRUN_RANK_FILE_H

#include "tools/oshrun/hosts.h"

struct pash_rank_line {
    int rank;
    char *host;
    char *cpus; /* as in cpu_list.h; empty if the line has none */
};

struct pash_rank_file {
    struct pash_rank_line *lines; /* sorted by rank; no rank stands twice, but some may be absent */
    size_t count;
};

/* The host "+nX" is the one at position X of `hosts`. */
bool pash_rank_file_read(struct pash_rank_file *file, const char *path,
                         const struct pash_hosts *hosts, struct pash_problem *problem);
void pash_rank_file_free(struct pash_rank_file *file);

#endif
