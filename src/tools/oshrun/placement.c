#include "tools/oshrun/placement.h"

#include "tools/oshrun/rank_file.h"
#include "util/error.h"

#include <stdlib.h>

static bool names_hosts(const struct pash_options *options)
{
    for (size_t i = 0; i < options->program_count; i++)
        if (options->programs[i].hosts.count)
            return true;
    return false;
}

/* The PEs that these hosts get when nothing counts them, or 0 if --nolocal leaves none. */
static long long capacity(const struct pash_options *options, const struct pash_hosts *hosts)
{
    long long count = 0;

    for (size_t i = 0; i < hosts->count; i++)
        if (!options->avoids_this_host || !pash_host_is_local(hosts->items[i].name))
            count += options->per_host ? options->per_host : hosts->items[i].slots;
    return count;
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
        if (options->avoids_this_host && (hosts->count || i == 0) && !capacity(options, hosts) &&
            !options->map_file)
            return PASH_REFUSE(problem, "--nolocal leaves no host; name others with --host");
        if (!count && hosts->count)
            count = capacity(options, hosts);
        else if (!count)
            count =
                options->per_host ? (long long)options->per_host * defaults.hosts : defaults.slots;
        size += count;
        if (size > PASH_MOST_PES)
            return PASH_REFUSE(problem, "the job has more than %d PEs", PASH_MOST_PES);
        program->count = (int)count;
    }
    return true;
}

/* Gives `run` more PEs to each host in turn, up to its limit, and returns how many are left. */
static int deal(const int *limits, size_t host_count, int run, int *shares, int left, int **dealt)
{
    for (bool moved = true; left && moved;) {
        moved = false;
        for (size_t host = 0; host < host_count; host++)
            for (int i = 0; i < run && left && shares[host] < limits[host]; i++) {
                shares[host]++;
                *(*dealt)++ = (int)host;
                left--;
                moved = true;
            }
    }
    return left;
}

/* Puts the PEs that the hosts have been given in the order of --rank-by. */
static void number(const struct pash_options *options, const int *shares, size_t host_count,
                   int count, int *order)
{
    int *const numbered = pash_calloc(host_count, sizeof *numbered);
    const int run = options->numbering == PASH_NUMBER_ROUND_HOSTS     ? 1
                    : options->numbering == PASH_NUMBER_ROUND_DOMAINS ? options->domain_count
                                                                      : count;

    (void)deal(shares, host_count, run, numbered, count, &order);
    free(numbered);
}

/* Slots are used first; any further PEs are spread evenly. `order` gets positions in `hosts`. */
static bool spread(const struct pash_options *options, const struct pash_hosts *hosts, int count,
                   int *order, struct pash_problem *problem)
{
    int *const shares = pash_calloc(hosts->count, sizeof *shares);
    int *const slots = pash_calloc(hosts->count, sizeof *slots);
    int *const limits = pash_calloc(hosts->count, sizeof *limits);
    const int run = options->spans ? options->domain_count : 1;
    int *dealt = order;
    int left = count;

    for (size_t i = 0; i < hosts->count; i++) {
        const struct pash_host *const host = &hosts->items[i];
        limits[i] = host->most_slots ? host->most_slots : PASH_MOST_PES;
        if (options->avoids_this_host && pash_host_is_local(host->name))
            limits[i] = 0;
        slots[i] = options->per_host ? options->per_host : host->slots;
        slots[i] = slots[i] < limits[i] ? slots[i] : limits[i];
        if (!options->round_robin) {
            shares[i] = slots[i] < left ? slots[i] : left;
            left -= shares[i];
        }
    }
    left = deal(slots, hosts->count, run, shares, left, &dealt);
    left = deal(limits, hosts->count, run, shares, left, &dealt);
    if (!options->round_robin || options->numbering != PASH_NUMBER_AS_MAPPED)
        number(options, shares, hosts->count, count - left, order);
    free(shares);
    free(slots);
    free(limits);
    return !left || PASH_REFUSE(problem,
                                "%d PEs do not fit: the hosts' max_slots allow %d; raise them, or "
                                "add hosts",
                                count, count - left);
}

/* For a file that has a line for each PE. */
static bool size_by_lines(struct pash_placement *placement, struct pash_options *options,
                          size_t lines, struct pash_problem *problem)
{
    if (options->program_count == 1 && !options->programs[0].count)
        options->programs[0].count = (int)lines;
    if (!count_pes(options, (struct pash_default_hosts){1, 1}, problem))
        return false;
    placement->size = pash_options_size(options);
    placement->host_of_rank = pash_calloc((size_t)placement->size, sizeof(int));
    return true;
}

static bool place_by_rank_file(struct pash_placement *placement, struct pash_options *options,
                               struct pash_problem *problem)
{
    struct pash_rank_file file;
    bool valid =
        pash_rank_file_read(&file, options->map_file, &options->programs[0].hosts, problem) &&
        size_by_lines(placement, options, file.count, problem);

    for (int rank = 0; valid && rank < placement->size; rank++) {
        valid = ((size_t)rank < file.count && file.lines[rank].rank == rank) ||
                PASH_REFUSE(problem,
                            "the rank file %s has no line for rank %d of %d; ranks count from 0",
                            options->map_file, rank, placement->size);
        if (valid) {
            placement->host_of_rank[rank] =
                pash_hosts_add(&placement->hosts, file.lines[rank].host, 1);
            pash_words_add(&options->pe_cpus, "%s", file.lines[rank].cpus);
        }
    }
    pash_rank_file_free(&file);
    return valid;
}

static bool place_in_sequence(struct pash_placement *placement, struct pash_options *options,
                              struct pash_problem *problem)
{
    struct pash_hosts *hosts = &options->programs[0].hosts;
    size_t line = 0;

    if (options->map_file) {
        pash_hosts_free(hosts);
        if (!pash_hosts_read_file(hosts, options->map_file, problem))
            return false;
    }
    if (!hosts->count)
        return PASH_REFUSE(problem, "--map-by seq needs a --hostfile, with a line for each PE");
    if (!size_by_lines(placement, options, hosts->sequence_length, problem))
        return false;
    int *order = placement->host_of_rank;
    for (size_t i = 0; i < options->program_count; i++) {
        if (options->programs[i].hosts.count) {
            hosts = &options->programs[i].hosts;
            line = 0;
        }
        for (int k = 0; k < options->programs[i].count; k++) {
            if (line == hosts->sequence_length)
                return PASH_REFUSE(problem,
                                   "--map-by seq needs a host for each PE, but only %zu are listed",
                                   line);
            *order++ =
                pash_hosts_add(&placement->hosts, hosts->items[hosts->sequence[line++]].name, 1);
        }
    }
    return true;
}

/* On an allocation's nodes, the launcher can fill each in turn or deal PEs round them. */
static bool leave_to_launcher(struct pash_options *options, struct pash_default_hosts defaults,
                              struct pash_problem *problem)
{
    const bool goes_round = options->numbering == PASH_NUMBER_AS_MAPPED
                                ? options->round_robin
                                : options->numbering != PASH_NUMBER_HOST_BY_HOST;
    const bool in_runs = options->domain_count > 1 &&
                         (options->spans || options->numbering == PASH_NUMBER_ROUND_DOMAINS);
    const bool is_full =
        pash_options_size(options) ==
        (options->per_host ? (long long)options->per_host * defaults.hosts : defaults.slots);

    if (options->round_robin && !goes_round && !options->per_host &&
        pash_options_size(options) % defaults.hosts == 0) {
        options->per_host = pash_options_size(options) / defaults.hosts;
        options->round_robin = false;
    }
    if (defaults.hosts > 1 && (in_runs || (goes_round != options->round_robin && !is_full)))
        return PASH_REFUSE(problem, "this --map-by and --rank-by need the allocation's hosts "
                                    "named, with --host or --hostfile");
    options->round_robin = goes_round;
    return true;
}

bool pash_place(struct pash_placement *placement, struct pash_options *options,
                struct pash_default_hosts defaults, struct pash_problem *problem)
{
    *placement = (struct pash_placement){0};
    if (options->has_rank_file)
        return place_by_rank_file(placement, options, problem);
    if (options->is_sequential)
        return place_in_sequence(placement, options, problem);
    if (!count_pes(options, defaults, problem))
        return false;
    placement->size = pash_options_size(options);
    if (!names_hosts(options))
        return leave_to_launcher(options, defaults, problem);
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
