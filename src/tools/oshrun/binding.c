#include "tools/oshrun/binding.h"

#include "tools/oshrun/cpu_list.h"
#include "tools/oshrun/environment.h"
#include "util/error.h"

#include <stdlib.h>
#include <string.h>

static const char *unit_of(const struct pash_options *options)
{
    return options->counts_hwthreads ? "pu" : "core";
}

struct pash_share pash_binding_share(const struct pash_options *options, int threads, int objects,
                                     int local_rank, int local_count)
{
    const char *const type = options->bind_to ? options->bind_to : unit_of(options);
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

bool pash_binding_is_detailed(const struct pash_options *options)
{
    return options->cpu_set || options->pe_cpus.count || options->domain ||
           options->counts_hwthreads;
}

static hwloc_bitmap_t allowed_cpus(const struct pash_options *options)
{
    hwloc_bitmap_t cpus = pash_cpus_new();
    struct pash_problem problem;

    if (!pash_cpu_list_resolve(options->cpu_set ? options->cpu_set : "*", unit_of(options), cpus,
                               &problem))
        pash_fatal("--cpu-set %s: %s", options->cpu_set, problem.text);
    return cpus;
}

int pash_binding_core_count(const struct pash_options *options)
{
    hwloc_bitmap_t cpus = pash_cpus_new();
    struct pash_problem problem;
    /* The list may be meant for other hosts. */
    const bool is_limited =
        options->cpu_set &&
        pash_cpu_list_resolve(options->cpu_set, unit_of(options), cpus, &problem);
    const int count = pash_cpus_count(is_limited ? cpus : pash_cpus_all(), unit_of(options));

    hwloc_bitmap_free(cpus);
    return count;
}

/* Adds what a rank file or Hydra's user: list gives this PE, if anything. */
static bool add_own_cpus(const struct pash_options *options, int rank, int local_rank,
                         hwloc_bitmap_t cpus, struct pash_problem *problem)
{
    const bool is_kernels = options->user_binding || options->has_kernel_cpus;
    struct pash_problem cause;

    if (!options->pe_cpus.count)
        return true;
    const char *const list =
        options->pe_cpus
            .items[(size_t)(options->user_binding ? local_rank : rank) % options->pe_cpus.count];
    if (!pash_cpu_list_resolve(list, is_kernels ? NULL : unit_of(options), cpus, &cause))
        return PASH_REFUSE(problem, "cannot bind PE %d to %.60s: %.512s", rank, list, cause.text);
    /* Open MPI's physical numbers stand for the cores that hold those CPUs. */
    for (int i = 0; options->has_kernel_cpus && i < pash_cpus_count(cpus, unit_of(options)); i++)
        pash_cpus_add(cpus, pash_cpus_object(cpus, unit_of(options), i)->cpuset);
    return true;
}

bool pash_binding_check(const struct pash_options *options, int size, struct pash_problem *problem)
{
    hwloc_bitmap_t cpus = pash_cpus_new();
    struct pash_problem cause;
    bool valid = !options->cpu_set ||
                 pash_cpu_list_resolve(options->cpu_set, unit_of(options), cpus, &cause) ||
                 PASH_REFUSE(problem, "--cpu-set %.60s: %.512s", options->cpu_set, cause.text);

    for (int rank = 0; rank < size && valid; rank++)
        valid = add_own_cpus(options, rank, rank, cpus, problem);
    hwloc_bitmap_free(cpus);
    return valid;
}

static int domain_of(const struct pash_options *options, int domains, int local_rank,
                     int local_count)
{
    return options->domain_run ? local_rank / options->domain_run % domains
                               : (int)((long long)local_rank * domains / local_count);
}

/* Narrows `cpus` to the PE's domain, and its rank and the count to the PEs there. */
static void enter_domain(const struct pash_options *options, hwloc_bitmap_t cpus, int *rank,
                         int *count)
{
    const int domains = pash_cpus_count(cpus, options->domain);
    const int mine = domain_of(options, domains, *rank, *count);
    int earlier = 0;
    int all = 0;

    for (int other = 0; other < *count; other++)
        if (domain_of(options, domains, other, *count) == mine) {
            earlier += other < *rank;
            all++;
        }
    pash_cpus_limit(cpus, pash_cpus_object(cpus, options->domain, mine)->cpuset);
    *rank = earlier;
    *count = all;
}

/* Adds the PE's share of `allowed`, which is all of its domain if there is too little to share. */
static void add_share(const struct pash_options *options, int threads, int rank, int count,
                      hwloc_const_bitmap_t allowed, hwloc_bitmap_t cpus)
{
    hwloc_bitmap_t within = pash_cpus_new();

    pash_cpus_add(within, allowed);
    if (options->domain)
        enter_domain(options, within, &rank, &count);
    const int objects =
        pash_cpus_count(within, options->bind_to ? options->bind_to : unit_of(options));
    const struct pash_share share =
        pash_binding_share(options, threads, objects, rank, count ? count : 1);
    for (int i = 0; i < share.count; i++)
        pash_cpus_add(cpus,
                      pash_cpus_object(within, share.type, (share.first + i) % objects)->cpuset);
    if (!share.count && !hwloc_bitmap_isequal(within, allowed))
        pash_cpus_add(cpus, within);
    pash_cpus_limit(cpus, allowed);
    hwloc_bitmap_free(within);
}

hwloc_bitmap_t pash_binding_cpus(const struct pash_options *options, char *const *environment,
                                 int rank, int local_rank, int local_count)
{
    const bool is_unbound = options->bind_to && strcmp(options->bind_to, "none") == 0;
    const char *const setting = pash_environment_get(environment, "OMP_NUM_THREADS");
    const long threads = setting ? strtol(setting, NULL, 10) : 0;
    struct pash_problem problem;

    if (is_unbound && !options->cpu_set)
        return NULL;
    hwloc_bitmap_t allowed = allowed_cpus(options);
    hwloc_bitmap_t cpus = pash_cpus_new();
    if (!is_unbound && !add_own_cpus(options, rank, local_rank, cpus, &problem))
        pash_fatal("%s", problem.text);
    if (!is_unbound && hwloc_bitmap_iszero(cpus))
        add_share(options, threads > 0 && threads <= PASH_MOST_PES ? (int)threads : 0, local_rank,
                  local_count, allowed, cpus);
    if (options->cpu_set && hwloc_bitmap_iszero(cpus))
        pash_cpus_add(cpus, allowed);
    hwloc_bitmap_free(allowed);
    if (!hwloc_bitmap_iszero(cpus))
        return cpus;
    hwloc_bitmap_free(cpus);
    return NULL;
}
