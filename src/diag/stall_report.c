#include "core/job/job.h"
#include "diag/pe_list.h"
#include "diag/stall.h"
#include "diag/survey.h"
#include "util/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DETAILS_SHOWN = 4 };

/* One thread of one PE. */
struct sighting {
    int pe;
    const struct pash_whereabouts *where;
    const char *position;
    bool is_grouped;
    bool is_detailed;
};

struct sightings {
    size_t count;
    struct sighting *all;
    char (*positions)[PASH_POSITION_SIZE];
};

static void gather(struct sightings *seen, struct pash_pe_list *silent)
{
    seen->all = pash_calloc((size_t)pash_job.npes * PASH_MOST_THREADS_SHOWN, sizeof *seen->all);
    for (int pe = 0; pe < pash_job.npes; pe++) {
        const struct pash_status *status = pash_survey_status(pe);
        if (!status)
            pash_pe_list_add(silent, pe);
        for (size_t i = 0; status && i < status->thread_count; i++)
            seen->all[seen->count++] = (struct sighting){.pe = pe, .where = &status->threads[i]};
    }
}

/* Each distinct place is looked up once. */
static void find_positions(struct sightings *seen)
{
    struct pash_place *places = pash_calloc(seen->count, sizeof *places);
    struct pash_source *sources = pash_calloc(seen->count, sizeof *sources);
    size_t count = 0;

    seen->positions = pash_calloc(seen->count, sizeof *seen->positions);
    for (struct sighting *one = seen->all; one < seen->all + seen->count; one++) {
        size_t index = 0;
        while (index < count && pash_place_compare(&places[index], &one->where->place) != 0)
            index++;
        if (index == count)
            places[count++] = one->where->place;
        one->position = seen->positions[index];
    }
    pash_sources_find(places, sources, count);
    for (size_t i = 0; i < count; i++)
        pash_position(&places[i], &sources[i], seen->positions[i], sizeof *seen->positions);
    free(places);
    free(sources);
}

static bool in_same_place(const struct sighting *a, const struct sighting *b)
{
    return a->where->waits == b->where->waits &&
           strcmp(a->where->routine, b->where->routine) == 0 &&
           strcmp(a->position, b->position) == 0;
}

/* For a group whose members wait for different things. */
static void print_details(struct sighting *first, const struct sighting *end)
{
    int shown = 0;
    for (struct sighting *one = first; one < end; one++) {
        struct pash_pe_list pes = {0};
        if (one->is_detailed || !in_same_place(first, one) || !one->where->detail[0])
            continue;
        if (shown++ == MOST_DETAILS_SHOWN) {
            pash_report("      ...");
            return;
        }
        for (struct sighting *other = one; other < end; other++)
            if (in_same_place(one, other) &&
                strcmp(one->where->detail, other->where->detail) == 0) {
                other->is_detailed = true;
                pash_pe_list_add(&pes, other->pe);
            }
        pash_report("      %s: %s", pash_pe_list_text(&pes), one->where->detail);
    }
}

static void print_group(struct sighting *first, const struct sighting *end)
{
    const struct pash_whereabouts *where = first->where;
    struct pash_pe_list pes = {0};
    bool alike = true;

    for (struct sighting *one = first; one < end; one++)
        if (in_same_place(first, one)) {
            one->is_grouped = true;
            alike = alike && strcmp(one->where->detail, where->detail) == 0;
            pash_pe_list_add(&pes, one->pe);
        }
    const char *detail = alike ? where->detail : "";
    pash_report("  %s: %s %s%s%s%s%s", pash_pe_list_text(&pes),
                where->waits ? "waiting in" : "last called", where->routine,
                first->position[0] ? " at " : "", first->position, detail[0] ? ", " : "", detail);
    if (!alike)
        print_details(first, end);
}

void pash_stall_print(void)
{
    struct sightings seen = {0};
    struct pash_pe_list silent = {0};

    gather(&seen, &silent);
    find_positions(&seen);
    for (size_t i = 0; i < seen.count; i++)
        if (!seen.all[i].is_grouped)
            print_group(&seen.all[i], seen.all + seen.count);
    if (silent.count > 0)
        pash_report("  %s: no answer (stopped, or cut off)", pash_pe_list_text(&silent));
    free(seen.all);
    free(seen.positions);
}
