#include "tools/oshrun/mapping.h"

#include "tools/oshrun/cpu_list.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is(const char *word, size_t length, const char *name)
{
    return strlen(name) == length && strncasecmp(word, name, length) == 0;
}

/* Whether it is one of `names`, which single spaces separate. */
static bool is_among(const char *word, size_t length, const char *names)
{
    for (const char *at = names; *at; at += strcspn(at, " "), at += *at == ' ')
        if (strcspn(at, " ") == length && strncasecmp(at, word, length) == 0)
            return true;
    return false;
}

/* hwloc's name for what the peers call `word`, or NULL. */
static const char *hardware_type(const char *word, size_t length)
{
    static const char *const types[][2] = {
        {"hwthread pu", "pu"},           {"core", "core"},
        {"l1cache l1dcache", "l1cache"}, {"l2cache l2ucache", "l2cache"},
        {"l3cache l3ucache", "l3cache"}, {"numa", "numa"},
        {"socket package", "package"}};

    for (size_t i = 0; i < PASH_COUNT(types); i++)
        if (is_among(word, length, types[i][0]))
            return types[i][1];
    return NULL;
}

static bool is_one_cpu(const char *type)
{
    return strcmp(type, "core") == 0 || strcmp(type, "pu") == 0;
}

/* Hydra's 0+2,1: the kernel's numbers, for each PE of a host in turn. */
static bool take_user_binding(struct pash_options *options, const char *list,
                              struct pash_problem *problem)
{
    char *const copy = pash_format("%s", list);
    bool valid = true;

    pash_words_free(&options->pe_cpus);
    for (char *rest = copy; rest && valid;) {
        char *const cpus = strsep(&rest, ",");
        for (char *sign; (sign = strchr(cpus, '+'));)
            *sign = ',';
        valid = pash_cpu_list_check(cpus, problem);
        pash_words_add(&options->pe_cpus, "%s", cpus);
    }
    free(copy);
    options->user_binding = list;
    return valid;
}

bool pash_mapping_take_bind_to(struct pash_options *options, const char *policy,
                               struct pash_problem *problem)
{
    const size_t length = strcspn(policy, ":");
    const char *const modifier = policy + length + (policy[length] == ':');

    if (is(policy, length, "user"))
        return take_user_binding(options, modifier, problem);
    if (is_among(policy, length, "cpu-list cpulist") && strcasecmp(modifier, "ordered") == 0) {
        options->bind_to = "core";
        return true;
    }
    options->bind_to = is_among(policy, length, "none machine board cpu-list cpulist") ? "none"
                       : is(policy, length, "rr")                                      ? "pu"
                                                  : hardware_type(policy, length);
    /* Hydra's core:2, and Open MPI's core:overload-allowed, which is always so here. */
    if (options->bind_to && is_one_cpu(options->bind_to) &&
        pash_parse_count(modifier, PASH_MOST_PES, &options->cores_per_pe))
        return true;
    options->report_bindings |= strcasecmp(modifier, "report") == 0;
    if (options->bind_to && (!*modifier || strcasestr(modifier, "overload") ||
                             is_among(modifier, strlen(modifier), "if-supported report 1")))
        return true;
    return PASH_REFUSE(problem,
                       "--bind-to %s is unknown; use none, hwthread, core, l3cache, numa or socket",
                       policy);
}

static bool take_map_count(const char *name, const char *text, size_t length, int *count,
                           struct pash_problem *problem)
{
    char *const copy = pash_format("%.*s", (int)length, text);
    const bool valid = pash_take_count(name, copy, count, problem);

    free(copy);
    return valid;
}

static bool take_map_qualifier(struct pash_options *options, const char *word, size_t length,
                               struct pash_problem *problem)
{
    if (strncasecmp(word, "pe=", 3) == 0)
        return take_map_count("--map-by PE=", word + 3, length - 3, &options->cores_per_pe,
                              problem);
    if (strncasecmp(word, "pe-list=", 8) == 0) {
        options->cpu_set = pash_format("%.*s", (int)length - 8, word + 8);
        return pash_cpu_list_check(options->cpu_set, problem);
    }
    if (strncasecmp(word, "file=", 5) == 0)
        options->map_file = pash_format("%.*s", (int)length - 5, word + 5);
    else if (strncasecmp(word, "device=", 7) == 0)
        options->names_device = true;
    else if (is(word, length, "span"))
        options->spans = true;
    else if (is(word, length, "nolocal"))
        options->avoids_this_host = true;
    else if (is_among(word, length, "hwtcpus corecpus"))
        options->counts_hwthreads = is(word, length, "hwtcpus");
    else if (is(word, length, "ordered"))
        options->bind_to = options->bind_to ? options->bind_to : "core";
    else if (is_among(word, length, "oversubscribe nooversubscribe inherit noinherit"))
        pash_words_add(&options->ignored, "--map-by %.*s", (int)length, word);
    else
        return PASH_REFUSE(problem,
                           "--map-by %.*s is unknown; use slot, node, socket, numa, seq, "
                           "ppr:N:node or ppr:N:socket, with :PE=CORES if you like",
                           (int)length, word);
    return true;
}

static bool take_map_word(struct pash_options *options, const char *word, size_t length,
                          bool per_resource, struct pash_problem *problem)
{
    const char *const type = hardware_type(word, length);

    if (is(word, length, "node")) {
        options->round_robin = !per_resource;
    } else if (type && per_resource) {
        options->per_what = type;
    } else if (type && is_one_cpu(type)) {
        options->packs_cores = true;
        options->counts_hwthreads |= strcmp(type, "pu") == 0;
    } else if (type) {
        options->domain = type;
    } else if (is(word, length, "dist")) {
        options->domain = "numa";
        options->seeks_device = true;
    } else if (is(word, length, "seq")) {
        options->is_sequential = true;
    } else if (is(word, length, "rankfile")) {
        options->has_rank_file = true;
    } else if (!is_among(word, length, "slot board machine")) {
        return take_map_qualifier(options, word, length, problem);
    }
    return true;
}

bool pash_mapping_take_map_by(struct pash_options *options, const char *policy,
                              struct pash_problem *problem)
{
    const bool per_resource = strncasecmp(policy, "ppr:", 4) == 0;
    const char *at = policy;

    if (per_resource) {
        const size_t length = strcspn(at += 4, ":");
        if (!take_map_count("--map-by ppr:", at, length, &options->per_host, problem))
            return false;
        if (!*(at += length))
            return true;
    }
    do {
        at += strspn(at, ":,");
        const bool has_list =
            strncasecmp(at, "pe-list=", 8) == 0 || strncasecmp(at, "file=", 5) == 0;
        const size_t length = strcspn(at, has_list ? ":" : ":,");
        if (!take_map_word(options, at, length, per_resource, problem))
            return false;
        at += length;
    } while (*at);
    return true;
}

bool pash_mapping_take_rank_by(struct pash_options *options, const char *policy,
                               struct pash_problem *problem)
{
    const size_t length = strcspn(policy, ":");
    const char *const modifier = policy + length + (policy[length] == ':');
    const char *const type = hardware_type(policy, length);
    const bool spans = is(policy, length, "span") || strcasecmp(modifier, "span") == 0;

    if ((!type && !is_among(policy, length, "slot node board fill span")) ||
        (*modifier && !is_among(modifier, strlen(modifier), "span fill")))
        return PASH_REFUSE(
            problem, "--rank-by %s is unknown; use slot, node, core, numa, socket, fill or span",
            policy);
    options->fills_domains = is(policy, length, "fill") || strcasecmp(modifier, "fill") == 0 ||
                             (type && is_one_cpu(type));
    options->rank_domain = type && !options->fills_domains ? type : NULL;
    options->numbering = is(policy, length, "node")         ? PASH_NUMBER_ROUND_HOSTS
                         : spans && !options->fills_domains ? PASH_NUMBER_ROUND_DOMAINS
                                                            : PASH_NUMBER_HOST_BY_HOST;
    return true;
}

bool pash_mapping_take_domain(struct pash_options *options, const char *text,
                              struct pash_problem *problem)
{
    const size_t length = strcspn(text, ":");

    options->domain = hardware_type(text, length);
    return (options->domain && text[length] &&
            pash_parse_index(text + length + 1, PASH_MOST_PES, &options->domain_run)) ||
           PASH_REFUSE(problem, "--pe-domain %s is not TYPE:COUNT", text);
}

static bool settle_numbering(struct pash_options *options, struct pash_problem *problem)
{
    const char *const ranked = options->rank_domain;

    if (ranked && !options->domain && !options->packs_cores)
        options->domain = ranked;
    if (ranked && pash_topology_count(ranked) > 1 &&
        (!options->domain || pash_topology_count(options->domain) != pash_topology_count(ranked)))
        return PASH_REFUSE(problem, "--rank-by cannot go round other parts of a host than "
                                    "--map-by does; name the same, or give a --rankfile");
    if (ranked || options->numbering == PASH_NUMBER_ROUND_DOMAINS)
        options->domain_run = 1;
    else if (options->fills_domains && !options->per_what)
        options->domain_run = 0;
    return true;
}

bool pash_mapping_settle(struct pash_options *options, struct pash_problem *problem)
{
    options->domain_run = 1;
    if (options->per_what) {
        const long long each =
            (long long)options->per_host * pash_topology_count(options->per_what);
        options->domain = options->per_what;
        options->domain_run = options->per_host;
        options->per_host = each < PASH_MOST_PES ? (int)each : PASH_MOST_PES;
    }
    if (!settle_numbering(options, problem))
        return false;
    options->domain_count = options->domain ? pash_topology_count(options->domain) : 1;
    options->spans = options->spans && !options->per_host && !options->round_robin;
    options->round_robin |= options->spans;

    if (options->seeks_device && options->names_device && options->domain_count > 1)
        return PASH_REFUSE(problem, "--map-by dist cannot find the cores nearest a device; name "
                                    "them with --cpu-set, or use --map-by numa");
    if (options->has_rank_file && !options->map_file)
        return PASH_REFUSE(problem, "--map-by rankfile needs :FILE=PATH");
    if (options->map_file && !options->has_rank_file && !options->is_sequential)
        return PASH_REFUSE(problem, "--map-by takes FILE= only after rankfile or seq");
    if ((options->has_rank_file || options->is_sequential) &&
        (options->per_host || options->round_robin || options->user_binding ||
         options->numbering > PASH_NUMBER_HOST_BY_HOST))
        return PASH_REFUSE(problem, "%s places every PE; drop the other flags that place them",
                           options->has_rank_file ? "a rank file" : "--map-by seq");
    return true;
}
