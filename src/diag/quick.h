/* The short way through the checks and the profile, for a small transfer or an atomic on mapped
 * memory. Whatever is new or doubtful takes the long way, through the hooks of diag.h. */
#ifndef PASH_DIAG_QUICK_H
#define PASH_DIAG_QUICK_H

#include "core/memory/segment.h"
#include "core/ops/context.h"
#include "diag/bounds.h"
#include "diag/counts.h"

/* The way is open only if the heap and the static data each hold this much. */
#define PASH_QUICK_LEAST_SEGMENT ((size_t)16)

/* As in struct pash_direct; zero closes the way. */
struct pash_quick {
    unsigned rma_pes;
    unsigned atomic_pes;
    unsigned tally_pes; /* open under the profile alone */
};

extern PASH_HIDDEN struct pash_quick pash_quick;

/* Whether it is NULL or a scalar in private memory, as for shmem_p and shmem_g. */
PASH_INLINE bool pash_is_private_scalar(const void *local, size_t bytes)
{
    size_t offset = 0;
    return !local || (bytes <= sizeof(long double) &&
                      !pash_segment_holds(&pash_segments[PASH_SEGMENT_HEAP], local, 1, &offset) &&
                      !pash_segment_holds(&pash_segments[PASH_SEGMENT_STATIC], local, 1, &offset));
}

/* Whether the checks have nothing to say of the call. `ctx` is NULL for the default context. */
PASH_INLINE bool pash_quick_passes(struct pash_caller *caller, const struct pash_ctx *ctx,
                                   const void *remote, const void *local, size_t bytes)
{
    caller->calls++;
    return (!ctx || !ctx->is_private || pthread_equal(ctx->creator, pthread_self())) &&
           pash_bounds_known(caller, (uintptr_t)remote, bytes) &&
           (pash_is_private_scalar(local, bytes) ||
            pash_bounds_known(caller, (uintptr_t)local, bytes));
}

/* Counts the call, unless it is the site's first or is to be timed; returns whether it did. */
PASH_INLINE bool pash_quick_count(struct pash_counts *counts, int pe, size_t bytes)
{
    struct pash_site_counts *site =
        pash_counts_probe(counts, pash_thread.site, pash_thread.routine);
    if (PASH_UNLIKELY(site->calls + 1 >= site->next_timed))
        return false;
    site->calls++;
    pash_counts_add(counts, site, pe, bytes, 1);
    return true;
}

/* For the calls that it declines. False unless the site is known; the caller then does the work,
 * and calls pash_counts_leave. */
bool pash_quick_time(struct pash_counts *counts, int pe, size_t bytes);

/* Shorter still, for a loop of atomics: one counter is all that is stored, since the atomic must
 * wait for each store before it. */
struct pash_hot_site {
    const void *site;
    const char *routine;
    uint16_t *tallies;
};

enum { PASH_HOT_SITES = 4, PASH_FULL_TALLY = 2039 };
extern PASH_HIDDEN PASH_THREAD_LOCAL struct pash_hot_site pash_hot_sites[PASH_HOT_SITES];

PASH_INLINE struct pash_hot_site *pash_hot_site(void)
{
    return &pash_hot_sites[(uintptr_t)pash_thread.site / 16 % PASH_HOT_SITES];
}

/* Counts the call, unless its site is not hot or its tally is full; returns whether it did. */
PASH_INLINE bool pash_quick_tally(int pe)
{
    const struct pash_hot_site *hot = pash_hot_site();
    if (PASH_UNLIKELY(hot->site != pash_thread.site || hot->routine != pash_thread.routine ||
                      hot->tallies[pe] == PASH_FULL_TALLY))
        return false;
    hot->tallies[pe]++;
    return true;
}

/* For the calls that it declines, which are then counted in another way. */
void pash_quick_warm(int pe, size_t bytes);

#endif
