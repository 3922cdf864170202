#include "diag/counts.h"

#include "core/job/job.h"
#include "core/progress/wait.h"
#include "diag/quick.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/hash.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_SITES = 64, ALWAYS_TIMED = 16, LONGEST_GAP = 1024, HOT_CALLS = 64 };
/* Timing one call in this much of a site's time costs about 1%. */
#define SAMPLE_PERIOD (8 * PASH_MICROSECOND)
/* A longer sample was probably interrupted, and says little of the calls that were skipped. */
#define LONGEST_TYPICAL (2 * PASH_MICROSECOND)

PASH_THREAD_LOCAL struct pash_hot_site pash_hot_sites[PASH_HOT_SITES];

static uint64_t clock_cost;

void pash_counts_start(void)
{
    clock_cost = UINT64_MAX;
    for (int i = 0; i < 100; i++) {
        const uint64_t before = pash_now();
        clock_cost = pash_min(clock_cost, pash_now() - before);
    }
    pash_wait_start_timing();
}

static void resize(struct pash_counts *counts, size_t capacity)
{
    struct pash_site_counts *old = counts->sites;
    const size_t old_capacity = old ? counts->mask + 1 : 0;

    counts->sites = aligned_alloc(PASH_CACHE_LINE, capacity * sizeof *old);
    if (!counts->sites)
        pash_fatal_errno("allocate private memory for the profile", ENOMEM);
    memset(counts->sites, 0, capacity * sizeof *old);
    counts->mask = capacity - 1;
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].routine)
            *pash_counts_probe(counts, old[i].site, old[i].routine) = old[i];
    free(old);
}

static struct pash_counts *counts_of(struct pash_caller *caller)
{
    if (PASH_UNLIKELY(!caller->counts)) {
        caller->counts = pash_calloc(1, sizeof(struct pash_counts) +
                                            (size_t)pash_job.npes * sizeof *caller->counts->to);
        resize(caller->counts, FIRST_SITES);
    }
    return caller->counts;
}

static struct pash_site_counts *current_site(struct pash_counts *counts)
{
    struct pash_site_counts *site =
        pash_counts_probe(counts, pash_thread.site, pash_thread.routine);
    if (PASH_LIKELY(site->routine))
        return site;
    if (2 * ++counts->used > counts->mask) {
        resize(counts, 2 * (counts->mask + 1));
        site = pash_counts_probe(counts, pash_thread.site, pash_thread.routine);
    }
    site->site = pash_thread.site;
    site->routine = pash_thread.routine;
    return site;
}

static void sample(struct pash_counts *counts, struct pash_site_counts *site, uint64_t since,
                   uint64_t waited)
{
    const uint64_t elapsed = pash_now() - since;
    const uint64_t busy = elapsed > waited + clock_cost ? elapsed - waited - clock_cost : 1;
    const uint64_t skipped = site->calls - site->last_timed - 1;
    const uint64_t mean = site->busy / pash_max(site->last_timed, 1);

    site->busy += busy + skipped * (busy < LONGEST_TYPICAL ? busy : pash_min(mean, busy));
    site->last_timed = site->calls;
    /* At random, so that no pattern of the program's keeps in step. */
    const uint64_t gap =
        pash_min(pash_min(2 * SAMPLE_PERIOD / busy, LONGEST_GAP), site->calls / ALWAYS_TIMED);
    site->next_timed = site->calls + 1 + (gap ? pash_random(&counts->random_state) % gap : 0);
}

void pash_counts_enter(struct pash_caller *caller)
{
    struct pash_counts *counts = counts_of(caller);
    struct pash_site_counts *site = counts->current = current_site(counts);
    counts->waited_before = pash_thread.time_waited;
    counts->timed_since = ++site->calls >= site->next_timed ? pash_now() : 0;
}

bool pash_quick_time(struct pash_counts *counts, int pe, size_t bytes)
{
    struct pash_site_counts *site =
        pash_counts_probe(counts, pash_thread.site, pash_thread.routine);
    /* The long way learns the habit. */
    if (site->bytes == 0)
        return false;
    site->calls++;
    pash_counts_add(counts, site, pe, bytes, 1);
    counts->current = site;
    counts->waited_before = pash_thread.time_waited;
    counts->timed_since = pash_now();
    return true;
}

void pash_counts_settle(struct pash_counts *counts, struct pash_site_counts *site, int pe)
{
    site->calls += site->tallies[pe];
    pash_counts_add(counts, site, pe, site->tally_bytes, site->tallies[pe]);
    site->tallies[pe] = 0;
}

void pash_quick_warm(int pe, size_t bytes)
{
    struct pash_counts *counts = counts_of(pash_caller());
    struct pash_site_counts *site =
        pash_counts_probe(counts, pash_thread.site, pash_thread.routine);
    if (site->calls < HOT_CALLS)
        return;
    if (!site->tallies)
        site->tallies = pash_calloc((size_t)pash_job.npes, sizeof *site->tallies);
    site->tally_bytes = bytes;
    pash_counts_settle(counts, site, pe);
    *pash_hot_site() = (struct pash_hot_site){site->site, site->routine, site->tallies};
}

void pash_counts_leave(struct pash_counts *counts)
{
    const uint64_t waited = pash_thread.time_waited - counts->waited_before;
    counts->current->waited += waited;
    counts->waited_before = pash_thread.time_waited;
    if (counts->timed_since)
        sample(counts, counts->current, counts->timed_since, waited);
}

static void time_if_long(struct pash_counts *counts, size_t bytes)
{
    if (bytes >= PASH_LONG_TRANSFER && !counts->timed_since)
        counts->timed_since = pash_now();
}

void pash_counts_message(struct pash_counts *counts, enum pash_habit habit, int pe, size_t bytes)
{
    counts->current->habit = habit;
    pash_counts_add(counts, counts->current, pe, bytes, 1);
    time_if_long(counts, bytes);
}

void pash_counts_contribution(struct pash_counts *counts, size_t bytes)
{
    counts->current->bytes += bytes;
    time_if_long(counts, bytes);
}

void pash_counts_skip_waiting(struct pash_caller *caller)
{
    counts_of(caller)->waited_before = pash_thread.time_waited;
}

void pash_counts_add_waiting(struct pash_caller *caller)
{
    struct pash_counts *counts = counts_of(caller);
    struct pash_site_counts *site = current_site(counts);
    site->calls++;
    site->waited +=
        pash_thread.time_waited - pash_min(counts->waited_before, pash_thread.time_waited);
}
