#include "tools/oshrun/own_place.h"

#include "pmi/pmi1_wire.h"
#include "tools/oshrun/environment.h"
#include "tools/oshrun/launchers.h"
#include "util/error.h"

#include <stdlib.h>
#include <string.h>

/* This node's entry in a list such as "2(x3),1", or -1. */
static int slurm_local_count(void)
{
    const char *list = getenv("SLURM_STEP_TASKS_PER_NODE");
    long node = pash_environment_number((const char *const[]){"SLURM_NODEID", NULL});

    while (list && *list && node >= 0) {
        char *end = NULL;
        const long count = strtol(list, &end, 10);
        node -= pash_starts_with(end, "(x") ? strtol(end + 2, NULL, 10) : 1;
        if (node < 0)
            return (int)count;
        list = end + strcspn(end, ",");
        list += *list == ',';
    }
    return -1;
}

static void ask_launcher(const struct pash_options *options, struct pash_own_place *place)
{
    static const char *const ranks[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", NULL};
    static const char *const counts[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", NULL};
    static const char *const slurm_ranks[] = {"SLURM_LOCALID", NULL};
    const bool is_srun = pash_launcher_is(options, PASH_LAUNCHER_SRUN);

    place->local_rank = pash_environment_number(is_srun ? slurm_ranks : ranks);
    place->local_count = is_srun ? slurm_local_count() : pash_environment_number(counts);
    if (place->local_rank < 0 || place->local_rank >= place->local_count) {
        place->local_rank = 0;
        place->local_count = 1;
    }
}

static void read_layout(const char *mapping, int size, struct pash_own_place *place)
{
    int *const hosts = pash_calloc((size_t)size, sizeof *hosts);

    if (!pash_pmi1_mapping(mapping, size, hosts))
        pash_fatal("--pe-hosts %.60s is not a layout", mapping);
    for (int rank = 0; rank < size; rank++)
        if (hosts[rank] == hosts[place->rank]) {
            place->local_rank += rank < place->rank;
            place->local_count++;
        }
    free(hosts);
}

struct pash_own_place pash_own_place_find(const struct pash_options *options)
{
    static const char *const ranks[] = {"PMIX_RANK", "PMI_RANK", "SLURM_PROCID", NULL};
    const int size = pash_options_size(options);

    if (pash_launcher_is(options, PASH_LAUNCHER_HYDRA))
        pash_environment_leave_pmix_job();
    struct pash_own_place place = {.rank = pash_environment_number(ranks)};
    if (place.rank < 0 || place.rank >= size)
        pash_fatal("the launcher gave this process no rank from 0 to %d; choose another with "
                   "--launcher",
                   size - 1);
    if (options->pe_hosts)
        read_layout(options->pe_hosts, size, &place);
    else
        ask_launcher(options, &place);
    return place;
}
