#include "tools/oshrun/command.h"

#include "tools/oshrun/aliases.h"
#include "tools/oshrun/binding.h"
#include "tools/oshrun/environment.h"
#include "util/error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The user's own value of a launcher's variable always stands. */
static void suggest(struct pash_command *command, const char *name, const char *value)
{
    if (!getenv(name))
        pash_words_add(&command->settings, "%s=%s", name, value);
}

static void add_all(struct pash_words *words, const struct pash_words *more)
{
    for (size_t i = 0; i < more->count; i++)
        pash_words_add(words, "%s", more->items[i]);
}

static void add_escaped(struct pash_words *words, const char *flag, const char *word)
{
    char *const escaped = pash_word_escape(word);
    pash_words_add(words, "%s%s", flag, escaped);
    free(escaped);
}

/* Takes `value`, which was allocated. */
static void add_flag(struct pash_words *words, const char *flag, char *value)
{
    pash_words_add(words, "%s", flag);
    pash_words_add(words, "%s", value);
    free(value);
}

/* Binding is oshrun's work, except under Slurm or where the launcher has a setting of its own. */
static bool launcher_binds(const struct pash_handover *job)
{
    if (pash_binding_is_detailed(job->options))
        return false;
    if (job->launcher.kind == PASH_LAUNCHER_SRUN)
        return true;
    if (job->options->bind_to || job->options->cores_per_pe)
        return false;
    for (size_t i = 0; i < job->options->launcher_arguments.count; i++)
        if (strstr(job->options->launcher_arguments.items[i], "-bind-to"))
            return true;
    if (job->launcher.kind == PASH_LAUNCHER_HYDRA)
        return getenv("HYDRA_BINDING");
    return getenv("PRTE_MCA_hwloc_default_binding_policy") ||
           (job->launcher.kind == PASH_LAUNCHER_MPIRUN &&
            getenv("OMPI_MCA_hwloc_base_binding_policy"));
}

static void add_program(struct pash_words *words, const struct pash_program *program)
{
    char *const here = getcwd(NULL, 0);
    const char *const directory = program->directory;

    if (!here)
        pash_fatal_errno("name the working directory", errno);
    char *const path = !directory            ? pash_format("%s", here)
                       : directory[0] == '/' ? pash_format("%s", directory)
                                             : pash_format("%s/%s", here, directory);
    pash_words_add(words, "--ntasks=%d", program->count);
    add_escaped(words, "--wdir=", path);
    for (size_t i = 0; i < program->environment.count; i++)
        add_escaped(words, "--env=", program->environment.items[i]);
    if (program->command.items[0][0] == '-')
        add_escaped(words, "", "--");
    for (size_t i = 0; i < program->command.count; i++)
        add_escaped(words, "", program->command.items[i]);
    free(path);
    free(here);
}

/* With its dashes escaped too, so that the launcher cannot take it for its own flag of that name.
 */
static void add_hidden(struct pash_words *words, const char *flag, const char *value)
{
    char *const word = pash_format("%s%s", flag, value);
    add_escaped(words, "", word);
    free(word);
}

static void add_pe_cpus(struct pash_words *words, const struct pash_words *lists)
{
    enum { MOST_IN_A_WORD = 500 }; /* a word may have 128 KiB, and Hydra takes few words */

    for (size_t first = 0; first < lists->count; first += MOST_IN_A_WORD) {
        const struct pash_words some = {lists->items + first,
                                        pash_min(lists->count - first, MOST_IN_A_WORD)};
        char *const joined = pash_words_join(&some, "/");
        add_hidden(words, "--pe-cpus=", joined);
        free(joined);
    }
}

static void add_binding_details(struct pash_words *words, const struct pash_options *options)
{
    if (options->cpu_set)
        add_hidden(words, "--cpu-set=", options->cpu_set);
    if (options->counts_hwthreads)
        add_hidden(words, "--use-hwthread-cpus", "");
    if (options->domain)
        pash_words_add(words, "--pe-domain=%s%%3A%d", options->domain, options->domain_run);
    if (options->has_kernel_cpus)
        pash_words_add(words, "--pe-kernel-cpus");
    if (options->user_binding)
        add_hidden(words, "--bind-to=user:", options->user_binding);
    else
        add_pe_cpus(words, &options->pe_cpus);
}

/* How many ranks from `first` on share its host. */
static int run_length(const struct pash_placement *placement, int first)
{
    int end = first + 1;
    while (end < placement->size && placement->host_of_rank[end] == placement->host_of_rank[first])
        end++;
    return end - first;
}

/* Hydra takes a host that is listed twice for two, but starts again at the end of its list. Returns
 * the number of ranks after which the layout repeats. */
static int period_of(const struct pash_placement *placement)
{
    int period = run_length(placement, 0);

    while (period < placement->size &&
           placement->host_of_rank[period] != placement->host_of_rank[0])
        period++;
    for (int rank = period; rank < placement->size; rank++)
        if (placement->host_of_rank[rank] != placement->host_of_rank[rank - period])
            return placement->size;
    return period;
}

/* prterun tells a process nothing of its place on its host, and Hydra may count a host twice. */
static void add_layout(struct pash_words *words, const struct pash_placement *placement)
{
    enum { MOST_RUNS = 3000 }; /* a word may have 128 KiB */
    const int *const hosts = placement->host_of_rank;
    const int period = period_of(placement);
    struct pash_words runs = {0};

    for (int rank = 0; rank < period;) {
        const int first = hosts[rank];
        const int each = run_length(placement, rank);
        int count = 0;
        for (; rank < period && hosts[rank] == first + count && run_length(placement, rank) == each;
             rank += each)
            count++;
        pash_words_add(&runs, ",(%d,%d,%d)", first, count, each);
    }
    char *const list = pash_words_join(&runs, "");
    char *const mapping = pash_format("(vector%s)", list);
    if (runs.count <= MOST_RUNS)
        add_escaped(words, "--pe-hosts=", mapping);
    free(mapping);
    free(list);
    pash_words_free(&runs);
}

/* With no host named, as far as it can be known. Outside an allocation there is only this host. */
static void add_unnamed_layout(struct pash_words *words, const struct pash_handover *job)
{
    const int nodes = pash_environment_number((const char *const[]){"SLURM_JOB_NUM_NODES", NULL});
    const int each = job->options->round_robin ? 1 : job->options->per_host;

    if (nodes > 1 && !each)
        return;
    char *const mapping = pash_format("(vector,(0,%d,%d))", nodes > 1 ? nodes : 1, each ? each : 1);
    add_escaped(words, "--pe-hosts=", mapping);
    free(mapping);
}

/* The value of --stdin. Allocated. */
static char *name_reader(int reader)
{
    return reader >= 0 ? pash_format("%d", reader)
                       : pash_format("%s", reader == PASH_INPUT_ALL ? "all" : "none");
}

static void add_redirection(struct pash_words *words, const struct pash_redirection *redirection)
{
    char *const reader = name_reader(redirection->reader);

    if (redirection->reader)
        add_hidden(words, "--stdin=", reader);
    if (redirection->label)
        add_hidden(words, "--prepend-pattern=", redirection->label);
    if (redirection->files[0])
        add_hidden(words, "--outfile-pattern=", redirection->files[0]);
    if (redirection->files[1])
        add_hidden(words, "--errfile-pattern=", redirection->files[1]);
    if (redirection->copies)
        pash_words_add(words, "--pe-copies");
    if (redirection->merges)
        add_hidden(words, "--merge-stderr-to-stdout", "");
    if (redirection->timestamps)
        add_hidden(words, "--timestamp-output", "");
    free(reader);
}

/* The same command serves every rank: that oshrun picks its program by its rank. */
static void add_pe_command(struct pash_words *words, const struct pash_handover *job)
{
    const struct pash_options *const options = job->options;

    pash_words_add(words, "%s", job->oshrun);
    pash_words_add(words, PASH_AS_PE_FLAG "%s", job->mark);
    if (launcher_binds(job) || options->bind_to)
        pash_words_add(words, "--bind-to=%s", launcher_binds(job) ? "none" : options->bind_to);
    if (options->cores_per_pe)
        pash_words_add(words, "--cpus-per-proc=%d", options->cores_per_pe);
    pash_words_add(words, "--launcher=%s", pash_launcher_name(job->launcher.kind));
    if (options->interactive || isatty(STDOUT_FILENO))
        pash_words_add(words, "--interactive");
    if (options->report_bindings)
        pash_words_add(words, "--report-bindings");
    if (job->placement->host_of_rank)
        add_layout(words, job->placement);
    else if (job->launcher.kind == PASH_LAUNCHER_PRTERUN)
        add_unnamed_layout(words, job);
    add_binding_details(words, options);
    add_redirection(words, &options->redirection);
    if (options->timeout > 0)
        pash_words_add(words, "--timeout=%f", options->timeout);
    for (size_t i = 0; i < options->environment.count; i++)
        add_escaped(words, "--genv=", options->environment.items[i]);
    for (size_t i = 0; i < options->mca.count && !pash_launcher_takes_mca(&job->launcher); i++)
        add_escaped(words, "", options->mca.items[i]);
    for (size_t i = 0; i < options->program_count; i++) {
        if (i)
            add_escaped(words, "", ":");
        add_program(words, &options->programs[i]);
    }
}

static const char *host_of(const struct pash_placement *placement, int rank)
{
    return placement->hosts.items[placement->host_of_rank[rank]].name;
}

/* HOST:COUNT for each run of ranks, or just HOST for each rank. */
static char *list_hosts(const struct pash_placement *placement, int first, int end, bool by_runs)
{
    struct pash_words hosts = {0};

    for (int rank = first; rank < end; rank += by_runs ? run_length(placement, rank) : 1)
        if (by_runs)
            pash_words_add(&hosts, "%s:%d", host_of(placement, rank), run_length(placement, rank));
        else
            pash_words_add(&hosts, "%s", host_of(placement, rank));
    char *const list = pash_words_join(&hosts, ",");
    pash_words_free(&hosts);
    return list;
}

/* Slurm's name for the host of each rank. */
static char *list_nodes(const struct pash_placement *placement)
{
    char **const names = pash_calloc(placement->hosts.count, sizeof *names);
    struct pash_words nodes = {0};

    for (size_t i = 0; i < placement->hosts.count; i++)
        names[i] = pash_aliases_node_name(&placement->hosts.items[i]);
    for (int rank = 0; rank < placement->size; rank++)
        pash_words_add(&nodes, "%s", names[placement->host_of_rank[rank]]);
    char *const list = pash_words_join(&nodes, ",");
    for (size_t i = 0; i < placement->hosts.count; i++)
        free(names[i]);
    free(names);
    pash_words_free(&nodes);
    return list;
}

/* Open MPI passes on only the variables that it is told to. */
static void add_exports(struct pash_words *words, const struct pash_options *options)
{
    static const char *const prefixes[] = {
        "SHMEM_",        "SMA_",          "FI_",           "OMP_",          "LD_LIBRARY_PATH=",
        "ASAN_OPTIONS=", "LSAN_OPTIONS=", "TSAN_OPTIONS=", "UBSAN_OPTIONS="};

    add_flag(words, "-x", pash_format(PASH_LIBRARY_PATH_VARIABLE));
    for (char **entry = environ; *entry; entry++)
        for (size_t i = 0; i < PASH_COUNT(prefixes); i++)
            if (pash_starts_with(*entry, prefixes[i]))
                add_flag(words, "-x", pash_format("%.*s", (int)strcspn(*entry, "="), *entry));
    for (size_t i = 0; i < options->exported.count; i++)
        if (getenv(options->exported.items[i]))
            add_flag(words, "-x", pash_format("%s", options->exported.items[i]));
}

/* Filling slots, Open MPI merges a host that is listed twice, and puts its own host first. Such a
 * layout needs its sequential mapper, which takes a host for each rank. */
static bool needs_sequence(const struct pash_placement *placement)
{
    size_t runs = 0;

    if (!placement->host_of_rank)
        return false;
    for (int rank = 0; rank < placement->size; rank += run_length(placement, rank), runs++)
        if (rank && pash_host_is_local(host_of(placement, rank)))
            return true;
    return runs > placement->hosts.count;
}

/* Open MPI would cut USER@HOST at its first dot, and version 4 could not pack it. */
static void allow_users(struct pash_command *command, const struct pash_handover *job)
{
    for (size_t i = 0; i < job->placement->hosts.count; i++)
        if (strchr(job->placement->hosts.items[i].name, '@')) {
            suggest(command, "OMPI_MCA_regx", "naive");
            suggest(command, "OMPI_MCA_orte_keep_fqdn_hostnames", "1");
            suggest(command, "PRTE_MCA_prte_keep_fqdn_hostnames", "1");
            return;
        }
}

static void add_open_mpi_mapping(struct pash_command *command, const struct pash_handover *job)
{
    const struct pash_options *const options = job->options;
    struct pash_words *const words = &command->words;

    if (job->placement->host_of_rank) {
        add_flag(words, "--map-by",
                 pash_format("%s:OVERSUBSCRIBE", needs_sequence(job->placement) ? "seq" : "slot"));
    } else if (!options->per_host) {
        add_flag(words, "--map-by",
                 pash_format("%s:OVERSUBSCRIBE", options->round_robin ? "node" : "slot"));
    } else {
        add_flag(words, "--map-by", pash_format("ppr:%d:node:OVERSUBSCRIBE", options->per_host));
        if (options->round_robin)
            add_flag(words, "--rank-by", pash_format("node"));
        else
            command->block = options->per_host;
    }
}

static void add_open_mpi_parts(struct pash_words *words, const struct pash_handover *job)
{
    enum { LONGEST_SEQUENCE = 500 }; /* a word of a command may have 128 KiB */
    const struct pash_placement *const placement = job->placement;
    const bool by_runs = !needs_sequence(placement);
    const int most = by_runs ? placement->size : LONGEST_SEQUENCE;

    for (int first = 0; first < placement->size; first += most) {
        const int count = placement->size - first < most ? placement->size - first : most;
        if (first)
            pash_words_add(words, ":");
        add_flag(words, "-n", pash_format("%d", count));
        if (placement->host_of_rank)
            add_flag(words, "--host", list_hosts(placement, first, first + count, by_runs));
        add_exports(words, job->options);
        add_pe_command(words, job);
    }
}

static void build_open_mpi(struct pash_command *command, const struct pash_handover *job)
{
    const struct pash_options *const options = job->options;
    struct pash_words *const words = &command->words;
    const char *const library_path = getenv("LD_LIBRARY_PATH");

    pash_words_add(&command->settings, PASH_LIBRARY_PATH_VARIABLE "=%s",
                   library_path ? library_path : "");
    /* Otherwise a failed job lingers for seconds, and _exit after shmem_finalize is a failure. */
    if (job->launcher.kind == PASH_LAUNCHER_MPIRUN) {
        suggest(command, "OMPI_MCA_odls_base_sigkill_timeout", "0");
        suggest(command, "OMPI_MCA_orte_allowed_exit_without_sync", "1");
        suggest(command, "OMPI_MCA_ess_base_forward_signals", "SIGURG"); /* the order to flush */
    }
    if (geteuid() == 0)
        pash_words_add(words, "--allow-run-as-root");
    if (options->remote_shell) {
        pash_words_add(&command->settings, "OMPI_MCA_plm_rsh_agent=%s", options->remote_shell);
        pash_words_add(&command->settings, "PRTE_MCA_plm_ssh_agent=%s", options->remote_shell);
    }
    if (options->redirection.reader)
        add_flag(words, "--stdin", name_reader(options->redirection.reader));
    allow_users(command, job);
    add_open_mpi_mapping(command, job);
    if (!launcher_binds(job))
        add_flag(words, "--bind-to", pash_format("none"));
    add_all(words, &options->mca);
    add_all(words, &options->launcher_arguments);
    add_open_mpi_parts(words, job);
}

static void build_hydra(struct pash_command *command, const struct pash_handover *job)
{
    const struct pash_placement *const placement = job->placement;
    struct pash_words *const words = &command->words;

    if (placement->host_of_rank)
        add_flag(words, "-hosts", list_hosts(placement, 0, period_of(placement), true));
    else if (job->options->per_host || job->options->round_robin)
        add_flag(words, "-ppn",
                 pash_format("%d", job->options->round_robin ? 1 : job->options->per_host));
    command->block = job->options->round_robin ? 0 : job->options->per_host;
    if (!launcher_binds(job) && getenv("HYDRA_BINDING"))
        add_flag(words, "-bind-to", pash_format("none"));
    if (job->options->remote_shell)
        add_flag(words, "-launcher-exec", pash_format("%s", job->options->remote_shell));
    add_all(words, &job->options->launcher_arguments);
    add_flag(words, "-n", pash_format("%d", placement->size));
    add_pe_command(words, job);
}

static const char *slurm_binding(const char *type)
{
    static const char *const names[][2] = {{"none", "none"},
                                           {"pu", "threads"},
                                           {"numa", "ldoms"},
                                           {"package", "sockets"},
                                           {"l3cache", "ldoms"}};

    for (size_t i = 0; i < PASH_COUNT(names); i++)
        if (strcmp(type, names[i][0]) == 0)
            return names[i][1];
    return "cores";
}

/* Whether some node might get more PEs than it has CPUs, which Slurm lists as "4(x2),8". */
static bool exceeds_allocation(const struct pash_handover *job, int cpus_per_pe)
{
    const char *list = getenv("SLURM_JOB_CPUS_PER_NODE");
    long long busiest = job->options->per_host;
    long long total = 0;

    for (size_t i = 0; i < job->placement->hosts.count; i++)
        if (job->placement->hosts.items[i].slots > busiest)
            busiest = job->placement->hosts.items[i].slots;
    while (list && *list) {
        char *end = NULL;
        const int room = (int)(strtol(list, &end, 10) / (cpus_per_pe > 0 ? cpus_per_pe : 1));
        if (busiest > room)
            return true;
        total +=
            (long long)room * (pash_starts_with(end, "(x") ? (int)strtol(end + 2, NULL, 10) : 1);
        list = end + strcspn(end, ",");
        list += *list == ',';
    }
    return list && job->placement->size > total;
}

/* For a job that names no host. */
static void add_slurm_spread(struct pash_command *command, const struct pash_handover *job)
{
    const struct pash_options *const options = job->options;
    const int size = job->placement->size;
    const int nodes = pash_environment_number((const char *const[]){"SLURM_JOB_NUM_NODES", NULL});
    const int each = options->per_host ? options->per_host : 1;
    const int needed = (size + each - 1) / each;
    const bool fits = options->per_host && (nodes < 0 || needed <= nodes);
    /* Dealt round, the PEs reach every node before any is full. */
    const int used = options->round_robin ? size : needed;

    if (fits)
        pash_words_add(&command->words, "--ntasks-per-node=%d", options->per_host);
    if (used < nodes || (options->round_robin && nodes > 0))
        pash_words_add(&command->words, "--nodes=%d", used < nodes ? used : nodes);
    if (options->round_robin) {
        pash_words_add(&command->words, "--distribution=cyclic");
    } else if (fits) {
        /* Slurm's blocks are as even as they can be; ours fill each host in turn. */
        if (size % each)
            pash_words_add(&command->words, "--distribution=plane=%d", each);
        else if (getenv("SLURM_DISTRIBUTION"))
            pash_words_add(&command->words, "--distribution=block");
        command->block = each;
    }
}

static void build_srun(struct pash_command *command, const struct pash_handover *job)
{
    const struct pash_placement *const placement = job->placement;
    const struct pash_options *const options = job->options;
    struct pash_words *const words = &command->words;
    const char *const chosen_mpi = getenv("SLURM_MPI_TYPE");
    const int batch_cpus =
        pash_environment_number((const char *const[]){"SLURM_CPUS_PER_TASK", NULL});

    /* Every Slurm has pmi2, but an Open MPI in the same program needs pmix. */
    if (!chosen_mpi || strcmp(chosen_mpi, "none") == 0)
        pash_words_add(words, "--mpi=%s", pash_srun_has_pmix(job->launcher.path) ? "pmix" : "pmi2");
    pash_words_add(words, "--kill-on-bad-exit=1");
    pash_words_add(words, "--export=ALL");
    char *const reader = name_reader(options->redirection.reader);
    pash_words_add(words, "--input=%s", reader);
    free(reader);
    /* Inside `srun --pty bash`, the shell's own step holds the CPUs. */
    if (getenv("SLURM_STEP_ID"))
        pash_words_add(words, "--overlap");
    add_flag(words, "-n", pash_format("%d", placement->size));

    if (placement->host_of_rank) {
        char *const hosts = list_nodes(placement);
        pash_words_add(words, "--nodes=%zu", placement->hosts.count);
        pash_words_add(words, "--nodelist=%s", hosts);
        pash_words_add(words, "--distribution=arbitrary");
        free(hosts);
    } else {
        add_slurm_spread(command, job);
    }
    /* Since Slurm 22.05, srun no longer inherits the allocation's -c. */
    if (options->cores_per_pe || (batch_cpus > 0 && !getenv("SRUN_CPUS_PER_TASK")))
        pash_words_add(words, "--cpus-per-task=%d",
                       options->cores_per_pe ? options->cores_per_pe : batch_cpus);
    if (!launcher_binds(job))
        pash_words_add(words, "--cpu-bind=none");
    else if (options->bind_to)
        pash_words_add(words, "--cpu-bind=%s", slurm_binding(options->bind_to));
    if (exceeds_allocation(job, batch_cpus))
        pash_words_add(words, "--overcommit");
    add_all(words, &options->launcher_arguments);
    add_pe_command(words, job);
}

struct pash_command pash_command_for(const struct pash_handover *job)
{
    struct pash_command command = {0};

    pash_words_add(&command.words, "%s", job->launcher.path);
    if (job->launcher.kind == PASH_LAUNCHER_SRUN)
        build_srun(&command, job);
    else if (job->launcher.kind == PASH_LAUNCHER_HYDRA)
        build_hydra(&command, job);
    else
        build_open_mpi(&command, job);
    return command;
}
