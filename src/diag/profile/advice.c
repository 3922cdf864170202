#include "diag/profile/advice.h"

#include "util/clock.h"
#include "util/error.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LOOP_CALLS = 1000, SMALL_BYTES = 1024, MOST_ON_SITES = PASH_MOST_ADVICE - 3 };

static PASH_PRINTF(3, 4) void advise(struct pash_profile *profile, const char *kind,
                                     const char *format, ...)
{
    struct pash_advice *advice = &profile->advice[profile->advice_count++];
    va_list arguments;

    advice->kind = kind;
    va_start(arguments, format);
    (void)vsnprintf(advice->text, sizeof advice->text, format, arguments);
    va_end(arguments);
}

/* Many PEs that each call once make no loop. */
static bool is_loop(const struct pash_profile *profile, uint64_t calls)
{
    return calls >= LOOP_CALLS && calls >= (uint64_t)profile->npes * (LOOP_CALLS / 10);
}

static void advise_on_round_trips(struct pash_profile *profile)
{
    for (size_t i = 0; i < profile->site_count && profile->advice_count < MOST_ON_SITES; i++) {
        const struct pash_profile_site *site = &profile->sites[i];
        const uint64_t calls = site->totals.calls;

        if (!is_loop(profile, calls) || site->totals.bytes / calls > SMALL_BYTES)
            continue;
        if (site->pattern == PASH_PATTERN_BLOCKING_GET)
            advise(profile, "blocking-gets",
                   "%s at %s made %" PRIu64 " blocking gets of %" PRIu64 " bytes on average. "
                   "Between hosts each is a round trip: if they are independent, use the "
                   "non-blocking shmem_get_nbi and one shmem_quiet after the loop.",
                   site->routine, site->source.position, calls, site->totals.bytes / calls);
        else if (site->pattern == PASH_PATTERN_BLOCKING_FETCH)
            advise(profile, "blocking-atomics",
                   "%s at %s made %" PRIu64 " fetching atomics. Between hosts each is a round "
                   "trip: if the result is unused, or not needed at once, use the form that "
                   "fetches nothing or the _nbi form.",
                   site->routine, site->source.position, calls);
    }
}

static void advise_on_quiets(struct pash_profile *profile)
{
    uint64_t quiets = 0;
    uint64_t writes = 0;
    uint64_t bytes = 0;

    for (size_t i = 0; i < profile->routine_count; i++) {
        const struct pash_profile_site *routine = &profile->routines[i];
        if (strstr(routine->routine, "_quiet"))
            quiets += routine->totals.calls;
        if (routine->pattern == PASH_PATTERN_WRITE) {
            writes += routine->totals.calls;
            bytes += routine->totals.bytes;
        }
    }
    if (is_loop(profile, quiets) && is_loop(profile, writes) && 2 * quiets > writes &&
        bytes / writes <= SMALL_BYTES)
        advise(profile, "frequent-quiets",
               "There were %" PRIu64 " quiets for %" PRIu64 " small puts and atomics, so they "
               "cannot be batched: quiet once for many, or use shmem_fence or a put with a signal "
               "where only their order matters.",
               quiets, writes);
}

static void advise_on_imbalance(struct pash_profile *profile)
{
    const struct pash_profile_pe *pes = profile->pes;
    uint64_t waited = 0;
    int least = 0;

    for (int pe = 0; pe < profile->npes; pe++) {
        waited += pes[pe].totals.waited;
        least = pes[pe].totals.waited < pes[least].totals.waited ? pe : least;
    }
    const uint64_t own = pes[least].totals.waited;
    const uint64_t others = (waited - own) / pash_max((size_t)profile->npes - 1, 1);
    if (others > 2 * own && others - own > pash_max(pes[least].elapsed / 4, PASH_SECOND / 10))
        advise(profile, "imbalance",
               "PE %d waited %.3g s and the others %.3g s on average, of %.3g s: they are probably "
               "waiting for it, so spread its work more evenly.",
               least, (double)own / 1e9, (double)others / 1e9, (double)pes[least].elapsed / 1e9);
}

static void advise_on_hot_spot(struct pash_profile *profile)
{
    uint64_t *received = pash_calloc((size_t)profile->npes, sizeof *received);
    uint64_t total = 0;
    int most = 0;

    for (int pe = 0; pe < profile->npes; pe++)
        for (size_t i = 0; i < profile->pes[pe].target_count; i++) {
            const struct pash_profile_target *target = &profile->pes[pe].targets[i];
            if (target->pe == pe)
                continue;
            received[target->pe] += target->traffic.operations;
            total += target->traffic.operations;
            most = received[target->pe] > received[most] ? target->pe : most;
        }
    if (profile->npes >= 4 && is_loop(profile, total) && 3 * received[most] > 2 * total)
        advise(profile, "hot-spot",
               "PE %d is the target of %" PRIu64 " of the %" PRIu64 " operations between PEs: "
               "spread that data over the PEs, or use a collective.",
               most, received[most], total);
    free(received);
}

void pash_profile_advise(struct pash_profile *profile)
{
    advise_on_round_trips(profile);
    advise_on_quiets(profile);
    advise_on_imbalance(profile);
    advise_on_hot_spot(profile);
}
