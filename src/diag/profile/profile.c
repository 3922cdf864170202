/* Each PE leaves its counts in the library's shared memory, and PE 0 takes them in turn. No team
 * collective would do: those take a PE that has exited for one that will never come. */
#include "diag/profile/profile.h"

#include "core/memory/library_memory.h"
#include "core/progress/wait.h"
#include "diag/profile/advice.h"
#include "diag/profile/output.h"
#include "diag/profile/paths.h"
#include "diag/remote.h"
#include "util/clock.h"
#include "util/error.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A PE's part. It is the PE's to write until `ready` reaches the number of the finalize. */
struct summary {
    _Atomic uint64_t ready;
    _Atomic uint64_t taken; /* PE 0 sets it likewise, once it has written the files */
    uint64_t elapsed;       /* between inits and their finalizes */
    size_t site_count;
    size_t target_count;
    struct pash_address lists; /* the sites, then the targets */
    struct pash_shared_paths paths;
    uint64_t sizes[PASH_SIZE_CLASSES];
};

/* The initializing or finalizing thread's. */
static struct {
    struct pash_address summary;
    uint64_t finalizes;
    uint64_t initialized_at;
} run;

#define SUMMARY_FIELD(field) PASH_FIELD_AT(run.summary, struct summary, field)

typedef int comparison(const void *left, const void *right);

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
        pash_totals_add(&sites[kept - 1].totals, &sites[i].totals);
        if (sites[i].pattern != PASH_PATTERN_OTHER)
            sites[kept - 1].pattern = sites[i].pattern;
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

static void copy_sites(const struct pash_counts *counts, struct pash_profile_site *to,
                       struct pash_paths *paths)
{
    for (const struct pash_site_counts *from = counts->sites; from <= counts->sites + counts->mask;
         from++) {
        if (!from->routine)
            continue;
        const uint64_t untimed = from->calls - from->last_timed;
        const uint64_t busy = from->busy + untimed * (from->busy / pash_max(from->last_timed, 1));
        *to = (struct pash_profile_site){.pattern = from->pattern,
                                         .totals = {.calls = from->calls,
                                                    .bytes = from->bytes,
                                                    .time = busy + from->waited,
                                                    .waited = from->waited}};
        memcpy(to->totals.to, from->to, sizeof from->to);
        pash_paths_add(paths, from, &to->totals);
        (void)snprintf(to->routine, sizeof to->routine, "%s", from->routine);
        pash_place_of_call(from->site, &to++->place);
    }
}

/* The user's other threads have made their last calls. */
static void summarize(struct summary *own)
{
    const size_t npes = (size_t)pash_job.npes;
    struct pash_profile_site *sites = pash_calloc(1, sizeof *sites);
    struct pash_profile_target *targets = pash_calloc(npes, sizeof *targets);
    struct pash_paths paths = {0};

    own->site_count = own->target_count = 0;
    memset(own->sizes, 0, sizeof own->sizes);
    for (const struct pash_caller *caller = pash_callers_lock(); caller; caller = caller->next) {
        const struct pash_counts *counts = caller->counts;
        if (!counts)
            continue;
        copy_sites(counts, more_sites(&sites, &own->site_count, counts->used), &paths);
        for (size_t i = 0; i < PASH_SIZE_CLASSES; i++)
            own->sizes[i] += counts->sizes[i];
        for (size_t pe = 0; pe < npes; pe++) {
            targets[pe].traffic.operations += counts->to[pe].operations;
            targets[pe].traffic.bytes += counts->to[pe].bytes;
        }
    }
    pash_callers_unlock();
    own->site_count = merge(sites, own->site_count, by_position);
    for (size_t pe = 0; pe < npes; pe++)
        if (targets[pe].traffic.operations)
            targets[own->target_count++] =
                (struct pash_profile_target){(int)pe, targets[pe].traffic};

    const size_t site_bytes = own->site_count * sizeof *sites;
    const size_t target_bytes = own->target_count * sizeof *targets;
    own->lists = pash_remote_reserve(site_bytes + target_bytes);
    memcpy(mempcpy(pash_view(own->lists, pash_job.pe), sites, site_bytes), targets, target_bytes);
    own->paths = pash_paths_share(&paths);
    pash_paths_free(&paths);
    free(sites);
    free(targets);
}

static void take_summary(struct pash_profile *profile, struct pash_paths *paths, int pe)
{
    struct pash_profile_pe *row = &profile->pes[pe];
    struct summary theirs;

    pash_remote_await(pe, SUMMARY_FIELD(ready), run.finalizes);
    pash_remote_read(pe, &theirs, run.summary, sizeof theirs);
    pash_paths_take(paths, pe, &theirs.paths);

    struct pash_profile_site *sites =
        more_sites(&profile->sites, &profile->site_count, theirs.site_count);
    const size_t site_bytes = theirs.site_count * sizeof *sites;
    pash_remote_read(pe, sites, theirs.lists, site_bytes);
    for (size_t i = 0; i < theirs.site_count; i++)
        pash_totals_add(&row->totals, &sites[i].totals);
    profile->site_count = merge(profile->sites, profile->site_count, by_position);

    row->elapsed = theirs.elapsed;
    row->target_count = theirs.target_count;
    row->targets = pash_calloc(theirs.target_count, sizeof *row->targets);
    pash_remote_read(pe, row->targets, pash_address_add(theirs.lists, site_bytes),
                     theirs.target_count * sizeof *row->targets);
    for (size_t i = 0; i < PASH_SIZE_CLASSES; i++)
        profile->sizes[i] += theirs.sizes[i];
}

static void rank(struct pash_profile *profile)
{
    qsort(profile->sites, profile->site_count, sizeof *profile->sites, by_time);

    profile->routines = pash_calloc(profile->site_count, sizeof *profile->routines);
    memcpy(profile->routines, profile->sites, profile->site_count * sizeof *profile->sites);
    profile->routine_count = merge(profile->routines, profile->site_count, by_routine);
    qsort(profile->routines, profile->routine_count, sizeof *profile->routines, by_time);
}

static void gather_and_publish(void)
{
    struct pash_profile profile = {.npes = pash_job.npes};
    struct pash_reader *reader = NULL;
    struct pash_paths paths = {0};

    profile.pes = pash_calloc((size_t)profile.npes, sizeof *profile.pes);
    profile.sites = pash_calloc(1, sizeof *profile.sites);
    for (int pe = 0; pe < profile.npes; pe++)
        take_summary(&profile, &paths, pe);
    for (size_t i = 0; i < profile.site_count; i++)
        pash_source_find(&reader, &profile.sites[i].place, &profile.sites[i].source);
    profile.site_count = merge(profile.sites, profile.site_count, by_position);
    pash_paths_attach(&paths, &reader, &profile, by_position);
    pash_reader_close(reader);
    rank(&profile);
    pash_profile_advise(&profile);
    pash_profile_publish(&profile);

    for (int pe = 0; pe < profile.npes; pe++)
        free(profile.pes[pe].targets);
    pash_paths_free(&paths);
    free(profile.pes);
    free(profile.sites);
    free(profile.routines);
}

static void start(void)
{
    run.summary = pash_remote_reserve(sizeof(struct summary));
    if (pash_job.pe == 0)
        pash_profile_check_path();
    pash_wait_start_timing();
}

static void init(void)
{
    pash_counts_skip_waiting();
    run.initialized_at = pash_now();
}

static void finalize(void)
{
    struct summary *own = pash_view(run.summary, pash_job.pe);

    own->elapsed += pash_now() - run.initialized_at;
    pash_counts_add_waiting();
    summarize(own);
    /* Pairs with the atomic read in pash_remote_await. */
    own->ready = ++run.finalizes;
    if (pash_job.pe == 0) {
        gather_and_publish();
        for (int pe = 0; pe < pash_job.npes; pe++)
            pash_notify(pash_contexts.of_library, pe, SUMMARY_FIELD(taken), PASH_AMO_SET,
                        run.finalizes);
    }
    /* A PE that went on to fail would end the job before the files were written. */
    pash_remote_await(pash_job.pe, SUMMARY_FIELD(taken), run.finalizes);
    pash_library_free(own->lists);
    pash_library_free(own->paths.lists);
}

void pash_profile_listen(void)
{
    PASH_LISTEN(start, start);
    PASH_LISTEN(init, init);
    PASH_LISTEN(finalize, finalize);
    pash_counts_listen();
}
