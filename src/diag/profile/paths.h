/* Who called each site: the threads' stacks, brought to PE 0 and named there. */
#ifndef PASH_DIAG_PROFILE_PATHS_H
#define PASH_DIAG_PROFILE_PATHS_H

#include "diag/profile/results.h"

/* Where a PE has left its stacks. */
struct pash_shared_paths {
    size_t stack_count;
    size_t module_count;
    struct pash_address lists; /* in that order */
};

/* All zeros is empty. */
struct pash_paths {
    size_t stack_count;
    struct pash_portable_stack *stacks;
    size_t module_count;
    struct pash_module_name *modules;
    void *names; /* a tsearch tree of the frames that were looked up */
    struct pash_call_path *named;
};

/* On each PE. The caller frees `lists` once PE 0 has taken them. */
void pash_paths_add(struct pash_paths *paths, const struct pash_site_counts *site,
                    const struct pash_totals *totals);
struct pash_shared_paths pash_paths_share(struct pash_paths *paths);

/* On PE 0. The sites must be sorted by `compare`, and then point into `paths`. */
void pash_paths_take(struct pash_paths *paths, int pe, const struct pash_shared_paths *shared);
void pash_paths_attach(struct pash_paths *paths, struct pash_reader **reader,
                       struct pash_profile *profile,
                       int (*compare)(const void *left, const void *right));

void pash_paths_free(struct pash_paths *paths);

#endif
