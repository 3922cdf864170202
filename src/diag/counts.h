/* One thread's part of the profile. Calls, bytes and waiting are exact. Reading the clock costs
 * more than a short call, so of those only some are timed, and each stands for the ones skipped. */
#ifndef PASH_DIAG_COUNTS_H
#define PASH_DIAG_COUNTS_H

#include "diag/callers.h"

/* What a call site does, as far as advice is concerned. */
enum pash_habit {
    PASH_HABIT_OTHER,
    PASH_HABIT_WRITE, /* a put, or an atomic that fetches nothing */
    PASH_HABIT_BLOCKING_GET,
    PASH_HABIT_BLOCKING_FETCH,
};

/* Class k holds the sizes from 2^k to 2^(k+1) - 1; class 0 also holds empty messages. */
enum { PASH_SIZE_CLASSES = 64 };

struct pash_site_counts {
    _Alignas(PASH_CACHE_LINE) const void *site;
    const char *routine; /* NULL in an unused entry */
    uint64_t calls;
    uint64_t bytes;
    uint64_t next_timed; /* the number of the call */
    uint64_t last_timed;
    uint64_t busy; /* nanoseconds, but for waiting */
    uint64_t waited;
    enum pash_habit habit;
    /* For a hot site whose messages all have one size, else NULL: by PE, the calls that are not in
     * the other figures yet. */
    uint16_t *tallies;
    size_t tally_bytes;
};

struct pash_traffic_counts {
    uint64_t operations;
    uint64_t bytes;
};

struct pash_counts {
    struct pash_site_counts *sites; /* open addressing, at most half full */
    size_t mask;
    size_t used;
    uint64_t random_state;

    /* The routine in progress. */
    struct pash_site_counts *current;
    uint64_t timed_since; /* 0 if it is not being timed */
    uint64_t waited_before;

    uint64_t sizes[PASH_SIZE_CLASSES];
    struct pash_traffic_counts to[]; /* by PE */
};

/* A transfer from this size up is always timed. */
#define PASH_LONG_TRANSFER (4 * PASH_KIB)

void pash_counts_start(void);

/* Around a routine. */
void pash_counts_enter(struct pash_caller *caller);
void pash_counts_leave(struct pash_counts *counts);
/* Within it: a message to a PE, or a collective's contribution. */
void pash_counts_message(struct pash_counts *counts, enum pash_habit habit, int pe, size_t bytes);
void pash_counts_contribution(struct pash_counts *counts, size_t bytes);

/* Moves a site's tally for a PE into the other figures. */
void pash_counts_settle(struct pash_counts *counts, struct pash_site_counts *site, int pe);

/* Init and finalize have no scope. The first one's waiting is dropped, and the other's counted. */
void pash_counts_skip_waiting(struct pash_caller *caller);
void pash_counts_add_waiting(struct pash_caller *caller);

/* The entry of the thread's current call, or the unused one where it belongs. */
PASH_INLINE struct pash_site_counts *pash_counts_probe(const struct pash_counts *counts,
                                                       const void *site, const char *routine)
{
    for (size_t index = (uintptr_t)site / 4;; index++) {
        struct pash_site_counts *entry = &counts->sites[index & counts->mask];
        if (PASH_LIKELY(entry->site == site && entry->routine == routine) || !entry->routine)
            return entry;
    }
}

PASH_INLINE void pash_counts_add(struct pash_counts *counts, struct pash_site_counts *site, int pe,
                                 size_t bytes, uint64_t messages)
{
    site->bytes += messages * bytes;
    counts->sizes[63 - __builtin_clzll(bytes | 1)] += messages;
    counts->to[pe].operations += messages;
    counts->to[pe].bytes += messages * bytes;
}

#endif
