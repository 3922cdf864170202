/* Each PE offers its counts in the library's shared memory, and PE 0 takes them in turn. No team
 * collective would do: those take a PE that has exited for one that will never come. */
#include "diag/profile.h"

#include "core/memory/library_memory.h"
#include "core/ops/route.h"
#include "diag/board.h"
#include "util/error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The sites follow it, then the targets. */
struct offer {
    uint64_t elapsed;
    size_t site_count;
    size_t target_count;
    uint64_t sizes[PASH_SIZE_CLASSES];
};

typedef int comparison(const void *left, const void *right);

static void add_totals(struct pash_totals *sum, const struct pash_totals *more)
{
    sum->calls += more->calls;
    sum->bytes += more->bytes;
    sum->time += more->time;
    sum->waited += more->waited;
}

static int by_routine(const void *left, const void *right)
{
    return strcmp(((const struct pash_profile_site *)left)->routine,
                  ((const struct pash_profile_site *)right)->routine);
}

/* A compiler may make several calls of one line. */
static int by_position(const void *left, const void *right)
{
    const struct pash_profile_site *a = left;
    const struct pash_profile_site *b = right;
    if (a->source.line != b->source.line)
        return a->source.line < b->source.line ? -1 : 1;
    const int order = a->source.line ? strcmp(a->source.file, b->source.file)
                                     : pash_place_compare(&a->place, &b->place);
    return order ? order : by_routine(left, right);
}

static int by_time(const void *left, const void *right)
{
    const uint64_t a = ((const struct pash_profile_site *)left)->totals.time;
    const uint64_t b = ((const struct pash_profile_site *)right)->totals.time;
    return a == b ? by_position(left, right) : a > b ? -1 : 1;
}

/* Adds up those that compare equal, and returns how many are left. */
static size_t merge(struct pash_profile_site *sites, size_t count, comparison *compare)
{
    size_t kept = 0;
    qsort(sites, count, sizeof *sites, compare);
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || compare(&sites[kept - 1], &sites[i]) != 0) {
            sites[kept++] = sites[i];
            continue;
        }
        add_totals(&sites[kept - 1].totals, &sites[i].totals);
        if (sites[i].habit != PASH_HABIT_OTHER)
            sites[kept - 1].habit = sites[i].habit;
    }
    return kept;
}

static struct pash_profile_site *more_sites(struct pash_profile_site **sites, size_t *count,
                                            size_t more)
{
    *sites = reallocarray(*sites, *count + more + 1, sizeof **sites);
    if (!*sites)
        pash_fatal_errno("allocate private memory for the profile", ENOMEM);
    *count += more;
    return *sites + *count - more;
}

static void copy_sites(struct pash_counts *counts, struct pash_profile_site *to)
{
    for (struct pash_site_counts *from = counts->sites; from <= counts->sites + counts->mask;
         from++) {
        if (!from->routine)
            continue;
        for (int pe = 0; from->tallies && pe < pash_job.npes; pe++)
            pash_counts_settle(counts, from, pe);
        const uint64_t untimed = from->calls - from->last_timed;
        const uint64_t busy = from->busy + untimed * (from->busy / pash_max(from->last_timed, 1));
        *to = (struct pash_profile_site){
            .habit = from->habit,
            .totals = {from->calls, from->bytes, busy + from->waited, from->waited}};
        (void)snprintf(to->routine, sizeof to->routine, "%s", from->routine);
        pash_place_of_call(from->site, &to++->place);
    }
}

/* The user's other threads have made their last calls. */
static struct pash_address make_offer(uint64_t elapsed)
{
    const size_t npes = (size_t)pash_job.npes;
    struct offer offer = {.elapsed = elapsed};
    struct pash_profile_site *sites = pash_calloc(1, sizeof *sites);
    struct pash_profile_target *targets = pash_calloc(npes, sizeof *targets);

    for (const struct pash_caller *caller = pash_callers_lock(); caller; caller = caller->next) {
        struct pash_counts *counts = caller->counts;
        if (!counts)
            continue;
        copy_sites(counts, more_sites(&sites, &offer.site_count, counts->used));
        for (size_t i = 0; i < PASH_SIZE_CLASSES; i++)
            offer.sizes[i] += counts->sizes[i];
        for (size_t pe = 0; pe < npes; pe++) {
            targets[pe].traffic.operations += counts->to[pe].operations;
            targets[pe].traffic.bytes += counts->to[pe].bytes;
        }
    }
    pash_callers_unlock();
    offer.site_count = merge(sites, offer.site_count, by_position);
    for (size_t pe = 0; pe < npes; pe++)
        if (targets[pe].traffic.operations)
            targets[offer.target_count++] =
                (struct pash_profile_target){(int)pe, targets[pe].traffic};

    const size_t site_bytes = offer.site_count * sizeof *sites;
    const size_t target_bytes = offer.target_count * sizeof *targets;
    const struct pash_address address =
        pash_board_reserve(sizeof offer + site_bytes + target_bytes);
    char *next = mempcpy(pash_view(address, pash_job.pe), &offer, sizeof offer);
    memcpy(mempcpy(next, sites, site_bytes), targets, target_bytes);
    free(sites);
    free(targets);
    return address;
}

static void take_offer(struct pash_profile *profile, int pe, uint64_t finalize)
{
    struct pash_profile_pe *own = &profile->pes[pe];
    struct pash_address address;
    struct offer offer;

    (void)pash_board_await(pe, PASH_BOARD_FIELD(profile_offered), finalize);
    pash_board_read(pe, &address, PASH_BOARD_FIELD(profile), sizeof address);
    pash_board_read(pe, &offer, address, sizeof offer);
    address.offset += sizeof offer;

    struct pash_profile_site *sites =
        more_sites(&profile->sites, &profile->site_count, offer.site_count);
    pash_board_read(pe, sites, address, offer.site_count * sizeof *sites);
    address.offset += offer.site_count * sizeof *sites;
    for (size_t i = 0; i < offer.site_count; i++)
        add_totals(&own->totals, &sites[i].totals);
    profile->site_count = merge(profile->sites, profile->site_count, by_position);

    own->elapsed = offer.elapsed;
    own->target_count = offer.target_count;
    own->targets = pash_calloc(offer.target_count, sizeof *own->targets);
    pash_board_read(pe, own->targets, address, offer.target_count * sizeof *own->targets);
    for (size_t i = 0; i < PASH_SIZE_CLASSES; i++)
        profile->sizes[i] += offer.sizes[i];
}

static void find_sources(struct pash_profile *profile)
{
    struct pash_place *places = pash_calloc(profile->site_count, sizeof *places);
    struct pash_source *sources = pash_calloc(profile->site_count, sizeof *sources);

    for (size_t i = 0; i < profile->site_count; i++)
        places[i] = profile->sites[i].place;
    pash_sources_find(places, sources, profile->site_count);
    for (size_t i = 0; i < profile->site_count; i++)
        profile->sites[i].source = sources[i];
    free(places);
    free(sources);
}

static void rank(struct pash_profile *profile)
{
    profile->site_count = merge(profile->sites, profile->site_count, by_position);
    qsort(profile->sites, profile->site_count, sizeof *profile->sites, by_time);

    profile->routines = pash_calloc(profile->site_count, sizeof *profile->routines);
    memcpy(profile->routines, profile->sites, profile->site_count * sizeof *profile->sites);
    profile->routine_count = merge(profile->routines, profile->site_count, by_routine);
    qsort(profile->routines, profile->routine_count, sizeof *profile->routines, by_time);
}

static void gather_and_publish(uint64_t finalize)
{
    struct pash_profile profile = {.npes = pash_job.npes};

    profile.pes = pash_calloc((size_t)profile.npes, sizeof *profile.pes);
    profile.sites = pash_calloc(1, sizeof *profile.sites);
    for (int pe = 0; pe < profile.npes; pe++)
        take_offer(&profile, pe, finalize);
    find_sources(&profile);
    rank(&profile);
    pash_profile_advise(&profile);
    pash_profile_publish(&profile);

    for (int pe = 0; pe < profile.npes; pe++)
        free(profile.pes[pe].targets);
    free(profile.pes);
    free(profile.sites);
    free(profile.routines);
}

void pash_profile_finish(uint64_t finalize, uint64_t elapsed)
{
    struct pash_board *board = pash_own_board();

    board->profile = make_offer(elapsed);
    /* Pairs with the atomic read in pash_board_await. */
    board->profile_offered = finalize;
    if (pash_job.pe == 0) {
        gather_and_publish(finalize);
        for (int pe = 0; pe < pash_job.npes; pe++)
            pash_notify(pash_contexts.of_library, pe, PASH_BOARD_FIELD(profile_taken), PASH_AMO_SET,
                        finalize);
    }
    /* A PE that went on to fail would end the job before the files were written. */
    (void)pash_board_await(pash_job.pe, PASH_BOARD_FIELD(profile_taken), finalize);
    pash_library_free(board->profile);
}
