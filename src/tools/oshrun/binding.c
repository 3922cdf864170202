#include "tools/oshrun/binding.h"

#include "tools/oshrun/environment.h"
#include "util/error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct pash_share pash_binding_share(const struct pash_options *options, int threads, int objects,
                                     int local_rank, int local_count)
{
    const char *const type = options->bind_to ? options->bind_to : "core";
    const long long rank = local_rank;
    const int wanted = options->cores_per_pe ? options->cores_per_pe : threads ? threads : 1;

    if (!options->bind_to && !options->cores_per_pe) {
        /* An equal share each leaves a PE's threads every core that no other PE has. */
        if ((long long)wanted * local_count > objects || local_count == 1)
            return (struct pash_share){type, 0, 0};
        return (struct pash_share){type, (int)(rank * objects / local_count),
                                   objects / local_count};
    }
    if (strcmp(type, "core") != 0 && strcmp(type, "pu") != 0)
        return (struct pash_share){type, (int)(rank * objects / local_count), 1};
    return (struct pash_share){type, (int)(rank * wanted % objects),
                               wanted < objects ? wanted : objects};
}

hwloc_bitmap_t pash_binding_cpus(const struct pash_options *options, char *const *environment,
                                 int local_rank, int local_count)
{
    if (options->bind_to && strcmp(options->bind_to, "none") == 0)
        return NULL;

    const char *const setting = pash_environment_get(environment, "OMP_NUM_THREADS");
    const long threads = setting ? strtol(setting, NULL, 10) : 0;
    const int objects = pash_topology_count(options->bind_to ? options->bind_to : "core");
    const struct pash_share share =
        pash_binding_share(options, threads > 0 && threads <= PASH_MOST_PES ? (int)threads : 0,
                           objects, local_rank, local_count);
    if (!share.count)
        return NULL;

    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    for (int i = 0; i < share.count; i++) {
        hwloc_obj_t object = pash_topology_object(share.type, (share.first + i) % objects);
        if (!cpus || hwloc_bitmap_or(cpus, cpus, object->cpuset) != 0)
            pash_fatal_errno("choose a PE's CPUs", ENOMEM);
    }
    return cpus;
}
