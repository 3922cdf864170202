#include "tools/oshrun/placement.h"

#include "util/error.h"

#include <stdlib.h>

static bool names_hosts(const struct pash_options *options)
{
    for (size_t i = 0; i < options->program_count; i++)
        if (options->programs[i].hosts.count)
            return true;
    return false;
}

static bool count_pes(struct pash_options *options, struct pash_default_hosts defaults,
                      struct pash_problem *problem)
{
    long long size = 0;

    for (size_t i = 0; i < options->program_count; i++) {
        struct pash_program *const program = &options->programs[i];
        const struct pash_hosts *const hosts = &program->hosts;
        long long count = program->count;
        if (!count && options->program_count > 1 && !hosts->count)
            return PASH_REFUSE(problem, "each of several programs needs its own -n; %s has none",
                               program->command.items[0]);
        if (!count && options->per_host)
            count =
                (long long)options->per_host * (hosts->count ? (int)hosts->count : defaults.hosts);
        else if (!count)
            count = hosts->count ? hosts->slots : defaults.slots;
        size += count;
        if (size > PASH_MOST_PES)
            return PASH_REFUSE(problem, "the job has more than %d PEs", PASH_MOST_PES);
        program->count = (int)count;
    }
    return true;
}

/* Gives one more PE to each host in turn, up to its limit, and returns how many are left. */
static int deal(const int *limits, size_t host_count, int *shares, int left, int **dealt)
{
    for (bool moved = true; left && moved;) {
        moved = false;
        for (size_t host = 0; host < host_count && left; host++) {
            if (shares[host] >= limits[host])
                continue;
            shares[host]++;
            *(*dealt)++ = (int)host;
            left--;
            moved = true;
        }
    }
    return left;
}

/* Slots are used first; any further PEs are spread evenly. `order` gets positions in `hosts`. */
static bool spread(const struct pash_options *options, const struct pash_hosts *hosts, int count,
                   int *order, struct pash_problem *problem)
{
    int *const shares = pash_calloc(hosts->count, sizeof *shares);
    int *const slots = pash_calloc(hosts->count, sizeof *slots);
    int *const limits = pash_calloc(hosts->count, sizeof *limits);
    int *dealt = order;
    int left = count;

    for (size_t i = 0; i < hosts->count; i++) {
        const struct pash_host *const host = &hosts->items[i];
        limits[i] = host->most_slots ? host->most_slots : PASH_MOST_PES;
        slots[i] = options->per_host ? options->per_host : host->slots;
        slots[i] = slots[i] < limits[i] ? slots[i] : limits[i];
        if (!options->round_robin) {
            shares[i] = slots[i] < left ? slots[i] : left;
            left -= shares[i];
        }
    }
    left = deal(slots, hosts->count, shares, left, &dealt);
    left = deal(limits, hosts->count, shares, left, &dealt);
    for (size_t i = 0; i < hosts->count && !options->round_robin; i++)
        for (int k = 0; k < shares[i]; k++)
            *order++ = (int)i;
    free(shares);
    free(slots);
    free(limits);
    return !left || PASH_REFUSE(problem,
                                "%d PEs do not fit: the hosts' max_slots allow %d; raise them, or "
                                "add hosts",
                                count, count - left);
}

bool pash_place(struct pash_placement *placement, struct pash_options *options,
                struct pash_default_hosts defaults, struct pash_problem *problem)
{
    *placement = (struct pash_placement){0};
    if (!count_pes(options, defaults, problem))
        return false;
    placement->size = pash_options_size(options);
    if (!names_hosts(options))
        return true;
    if (!options->programs[0].hosts.count)
        (void)pash_hosts_add(&options->programs[0].hosts, pash_host_name(), 1);

    int *order = placement->host_of_rank = pash_calloc((size_t)placement->size, sizeof *order);
    for (size_t next = 0; next < options->program_count;) {
        const struct pash_hosts *const hosts = &options->programs[next].hosts;
        int count = options->programs[next++].count;
        while (next < options->program_count && !options->programs[next].hosts.count)
            count += options->programs[next++].count;
        if (!spread(options, hosts, count, order, problem))
            return false;
        for (; count; count--, order++)
            *order = pash_hosts_add(&placement->hosts, hosts->items[*order].name, 1);
    }
    return true;
}

bool pash_placement_is_local(const struct pash_placement *placement)
{
    return placement->hosts.count == 1 && pash_host_is_local(placement->hosts.items[0].name);
}
