#include "coll/group.h"

#include "coll/algorithms.h"
#include "core/job/job.h"
#include "core/memory/segment.h"
#include "core/ops/route.h"
#include "util/settings.h"

#include <stdlib.h>

enum {
    /* Up to this many members of a host report to one; a pSync has a line for each. */
    MOST_IN_ONE_LEVEL = 16,
    /* With a core each, more than this are served better by a tree. */
    MOST_FLAT_UNCROWDED = 8,
    DEEP_TREE_RADIX = 8,
};

/* Which part of its host a PE is pretended to be on. */
static int part_of(int pe)
{
    const int local_rank = pash_job.peers[pe].local_rank;
    if (pash_algorithms.host_cycle)
        return local_rank % pash_algorithms.host_cycle;
    return pash_algorithms.host_size ? local_rank / pash_algorithms.host_size : 0;
}

bool pash_counts_as_neighbour(int pe)
{
    return pash_is_neighbour(pe) && part_of(pe) == part_of(pash_job.pe);
}

char *pash_mapped_copy(struct pash_address address, int pe)
{
    if (pe != pash_job.pe && (!pash_may_touch(false) || !pash_counts_as_neighbour(pe)))
        return NULL;
    return pash_view(address, pe);
}

/* Numbers the hosts in the order of their first members. Returns how many there are, or 0 when out
 * of memory. */
static int number_hosts(const struct pash_pe_set *pes, int *host_of)
{
    size_t parts = 1;
    for (int rank = 0; rank < pes->size; rank++)
        parts = pash_max(parts, (size_t)part_of(pash_pe_set_at(pes, rank)) + 1);
    int *numbers = calloc((size_t)pash_job.hosts * parts, sizeof *numbers);
    if (!numbers)
        return 0;
    int hosts = 0;
    for (int rank = 0; rank < pes->size; rank++) {
        const int pe = pash_pe_set_at(pes, rank);
        int *number = &numbers[(size_t)pash_job.peers[pe].host * parts + (size_t)part_of(pe)];
        if (!*number)
            *number = ++hosts;
        host_of[rank] = *number - 1;
    }
    free(numbers);
    return hosts;
}

/* A counting sort of the ranks by host. */
static bool order_by_host(struct pash_group *group, const int *host_of)
{
    const int size = group->pes.size;
    int *start = group->host_start = calloc((size_t)group->hosts + 1, sizeof *start);
    int *ranks = group->ranks = calloc((size_t)size, sizeof *ranks);
    if (!start || !ranks)
        return false;
    for (int rank = 0; rank < size; rank++)
        start[host_of[rank]]++;
    group->least_local = size;
    for (int host = 0; host < group->hosts; host++) {
        if (start[host] < group->least_local)
            group->least_local = start[host];
        if (start[host] > group->most_local)
            group->most_local = start[host];
        start[host] += host ? start[host - 1] : 0;
    }
    start[group->hosts] = size;

    bool in_order = true;
    int own_position = 0;
    for (int rank = size - 1; rank >= 0; rank--) {
        const int position = --start[host_of[rank]];
        ranks[position] = rank;
        in_order = in_order && position == rank;
        if (rank == group->rank)
            own_position = position;
    }
    if (in_order) {
        free(ranks);
        group->ranks = NULL;
    }
    group->host = host_of[group->rank];
    group->local_count = start[group->host + 1] - start[group->host];
    group->local_rank = own_position - start[group->host];
    return true;
}

static void plan_cells(struct pash_group *group, size_t most_bytes)
{
    const enum pash_algorithm forced = pash_algorithms.sync;
    const int count = group->local_count;
    const bool wants_flat = forced == PASH_AUTO
                                ? pash_job.any_crowded || count <= MOST_FLAT_UNCROWDED
                                : forced == PASH_FLAT;
    group->flat = wants_flat && count <= MOST_IN_ONE_LEVEL;
    group->radix = forced == PASH_BINARY        ? 2
                   : count <= MOST_IN_ONE_LEVEL ? MOST_IN_ONE_LEVEL - 1
                                                : DEEP_TREE_RADIX;

    /* From here on every host must get the same figures. */
    if (group->most_local <= MOST_IN_ONE_LEVEL)
        group->host_cells = group->most_local - 1;
    else
        group->host_cells = group->hosts == 1 ? DEEP_TREE_RADIX + 1 : MOST_IN_ONE_LEVEL - 1;
    group->cells = group->host_cells;
    for (int reach = 1; reach < group->hosts; reach *= 2)
        group->cells++;

    const size_t room = (most_bytes - PASH_CACHE_LINE) / 2 / pash_max((size_t)group->cells, 1);
    const size_t unit = room >= PASH_CACHE_LINE ? PASH_CACHE_LINE : PASH_STAMP_BYTES;
    group->cell_bytes = pash_min(room - room % unit, PASH_STAMP_BYTES + PASH_MOST_PAYLOAD);
    group->payload = group->cell_bytes - PASH_STAMP_BYTES;
}

bool pash_group_plan(struct pash_group *group, const struct pash_pe_set *pes, int rank,
                     size_t most_bytes)
{
    *group = (struct pash_group){.pes = *pes, .rank = rank};
    int *host_of = calloc((size_t)pes->size, sizeof *host_of);
    if (!host_of)
        return false;
    group->hosts = number_hosts(pes, host_of);
    if (group->hosts && order_by_host(group, host_of))
        group->local_areas = calloc((size_t)group->local_count, sizeof *group->local_areas);
    free(host_of);
    if (!group->local_areas) {
        pash_group_release(group);
        return false;
    }
    plan_cells(group, most_bytes);
    return true;
}

size_t pash_group_area_bytes(const struct pash_group *group)
{
    return PASH_CACHE_LINE + 2 * (size_t)group->cells * group->cell_bytes;
}

void pash_group_attach(struct pash_group *group)
{
    group->has_short_way = group->hosts == 1 && group->flat && !pash_settings.stats;
    for (int local = 0; local < group->local_count; local++) {
        const int rank = pash_group_local(group, local);
        group->local_areas[local] =
            pash_mapped_copy(pash_group_area(group, rank, 0), pash_group_pe(group, rank));
        group->has_short_way = group->has_short_way && group->local_areas[local];
    }
    group->own_area = group->local_areas[group->local_rank];
}

void pash_group_release(struct pash_group *group)
{
    free(group->host_start);
    free(group->ranks);
    free(group->area_lines);
    free(group->local_areas);
    *group = (struct pash_group){0};
}

int pash_group_host_of(const struct pash_group *group, int rank)
{
    int position = rank;
    if (group->ranks)
        for (position = 0; group->ranks[position] != rank;)
            position++;
    int host = 0;
    while (group->host_start[host + 1] <= position)
        host++;
    return host;
}
