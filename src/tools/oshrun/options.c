#include "tools/oshrun/options.h"

#include "util/suggest.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum action {
    COUNT,
    PER_HOST,
    ONE_PER_HOST,
    HOST,
    HOST_FILE,
    EXPORT,
    EXPORT_LIST,
    GLOBAL_VARIABLE,
    PROGRAM_VARIABLE,
    BIND_TO,
    CORES_PER_PE,
    REPORT_BINDINGS,
    MAP_BY,
    ROUND_ROBIN,
    DIRECTORY,
    TAG_OUTPUT,
    INTERACTIVE,
    CHECK,
    RACES,
    TIMEOUT,
    PROFILE,
    TRACE,
    LAUNCHER,
    LAUNCHER_ARGUMENT,
    DRY_RUN,
    MCA,
    IGNORED,
    AS_PE,
    HELP,
    VERSION
};

struct flag {
    const char *names; /* each may be typed with one dash or two */
    enum action action;
    const char *values;  /* a word for each value that it takes */
    const char *meaning; /* NULL keeps it out of --help */
};

/* clang-format off */
static const struct flag flags[] = {
    {"-n -np -c --ntasks", COUNT, "N", "Start N PEs. By default, one for each slot or core."},
    {"-N -ppn --npernode -perhost --ntasks-per-node", PER_HOST, "N", "Place N PEs on each host."},
    {"--pernode", ONE_PER_HOST, "", NULL},
    {"-H --host -hosts", HOST, "HOST[:SLOTS],...", "Run on these hosts."},
    {"--hostfile -f -machinefile", HOST_FILE, "FILE", "Run on the hosts in FILE."},
    {"--map-by", MAP_BY, "slot|node|ppr:N:node[:PE=CORES]", "Fill each host in turn, or deal PEs round the hosts."},
    {"--bynode -rr", ROUND_ROBIN, "", NULL},
    {"--bind-to", BIND_TO, "none|hwthread|core|l3cache|numa|socket", "By default PEs share out the cores, if there are enough."},
    {"--cpus-per-proc --cpus-per-rank --cpus-per-task", CORES_PER_PE, "N", NULL},
    {"--report-bindings", REPORT_BINDINGS, "", "Print each PE's CPUs."},
    {"-x", EXPORT, "NAME[=VALUE]", "Give every PE this variable. SHMEM_ variables need no flag."},
    {"-genv", GLOBAL_VARIABLE, "NAME VALUE", "The same."},
    {"-genvlist -envlist", EXPORT_LIST, "NAME,...", NULL},
    {"-env", PROGRAM_VARIABLE, "NAME VALUE", "The same, for this program alone."},
    {"--wdir -wd", DIRECTORY, "DIRECTORY", "Start the PEs there."},
    {"--tag-output -l -prepend-rank --label", TAG_OUTPUT, "", "Start each line of output with [PE]."},
    {"--interactive", INTERACTIVE, "", "Show PE 0's unfinished lines, as on a terminal."},
    {"--check", CHECK, "", "Look for overruns, mismatched collectives and deadlock."},
    {"--races", RACES, "", "Look for data races; exit with 66 if there are any."},
    {"--timeout", TIMEOUT, "SECONDS", "After this long, say where each PE is and exit with 124."},
    {"--profile", PROFILE, "", "Profile the job into pashmina-profile.json, or --profile=FILE."},
    {"--trace", TRACE, "FILE", "Write a timeline of the job, for Perfetto."},
    {"--launcher", LAUNCHER, "local|srun|prterun|mpirun|hydra|PATH", "Start the job with this launcher."},
    {"--launcher-arg", LAUNCHER_ARGUMENT, "WORD", "Add WORD to that launcher's flags."},
    {"--dry-run", DRY_RUN, "", "Print the command instead of running it."},
    {"--mca --gmca --omca --prtemca --pmixmca", MCA, "NAME VALUE", "Passed on to Open MPI or PRRTE, where one is used."},
    {"--oversubscribe --allow-run-as-root", IGNORED, "", "Accepted, and not needed."},
    {"--nooversubscribe --use-hwthread-cpus --byslot --display-map --display-allocation -genvall -envall "
     "--noprefix -q --quiet -v --verbose -print-all-exitcodes", IGNORED, "", NULL},
    {"--prefix --rank-by -iface --display -bootstrap", IGNORED, "VALUE", NULL},
    {"--as-pe", AS_PE, "MARK", NULL},
    {"-h --help", HELP, "", "Print this text."},
    {"-V --version", VERSION, "", "Print the version."},
};
/* clang-format on */

/* One flag as the user gave it. */
struct use {
    const char *name;
    const char *value;
    const char *second_value;
};

void pash_options_print_help(FILE *out)
{
    (void)fputs(
        "Usage: oshrun [FLAGS] PROGRAM [ARGUMENTS] [: [FLAGS] PROGRAM [ARGUMENTS]]...\n"
        "Runs an OpenSHMEM program, on this host or, through another launcher, on many.\n\n",
        out);
    for (size_t i = 0; i < PASH_COUNT(flags); i++)
        if (flags[i].meaning)
            (void)fprintf(out, "  %s%s%s\n        %s\n", flags[i].names,
                          *flags[i].values ? "  " : "", flags[i].values, flags[i].meaning);
    (void)fputs("\nSend oshrun SIGALRM to see where each PE is. See oshrun(1).\n", out);
}

static const char *without_dashes(const char *word)
{
    return word + pash_min(strspn(word, "-"), 2);
}

static const struct flag *find_flag(const char *name, size_t length)
{
    for (size_t i = 0; i < PASH_COUNT(flags); i++)
        for (const char *at = flags[i].names; *at; at += strspn(at, " ")) {
            at = without_dashes(at);
            if (strcspn(at, " ") == length && strncmp(at, name, length) == 0)
                return &flags[i];
            at += strcspn(at, " ");
        }
    return NULL;
}

static bool refuse_unknown(const char *word, struct pash_problem *problem)
{
    struct pash_words names = {0};
    struct pash_words bare_names = {0};
    char *const typed = pash_format("%.*s", (int)pash_min(strcspn(word, "="), 100), word);

    for (size_t i = 0; i < PASH_COUNT(flags); i++)
        for (const char *at = flags[i].names; *at; at += strspn(at, " ")) {
            pash_words_add(&names, "%.*s", (int)strcspn(at, " "), at);
            pash_words_add(&bare_names, "%s", without_dashes(names.items[names.count - 1]));
            at += strcspn(at, " ");
        }
    const char *const nearest = pash_nearest_word(
        without_dashes(typed), (const char *const *)bare_names.items, bare_names.count);
    for (size_t i = 0; i < names.count; i++)
        if (bare_names.items[i] == nearest)
            (void)PASH_REFUSE(problem, "unknown flag %s; did you mean %s? See oshrun --help", typed,
                              names.items[i]);
    pash_words_free(&names);
    pash_words_free(&bare_names);
    free(typed);
    return false;
}

static bool take_count(const char *name, const char *text, int *count, struct pash_problem *problem)
{
    return pash_parse_count(text, PASH_MOST_PES, count) ||
           PASH_REFUSE(problem, "%s needs a number from 1 to %d, not \"%s\"", name, PASH_MOST_PES,
                       text);
}

/* hwloc's name for what the peers call `word`, or NULL. */
static const char *hardware_type(const char *word, size_t length)
{
    static const char *const types[][2] = {
        {"hwthread", "pu"},     {"pu", "pu"},           {"core", "core"},
        {"l1cache", "l1cache"}, {"l2cache", "l2cache"}, {"l3cache", "l3cache"},
        {"numa", "numa"},       {"socket", "package"},  {"package", "package"}};

    for (size_t i = 0; i < PASH_COUNT(types); i++)
        if (strlen(types[i][0]) == length && strncasecmp(word, types[i][0], length) == 0)
            return types[i][1];
    return NULL;
}

static bool take_bind_to(struct pash_options *options, const struct use *use,
                         struct pash_problem *problem)
{
    const size_t length = strcspn(use->value, ":");
    const char *const modifier = use->value + length + (use->value[length] == ':');

    options->bind_to =
        strcasecmp(use->value, "none") == 0 ? "none" : hardware_type(use->value, length);
    /* Hydra's core:2, and Open MPI's core:overload-allowed, which is always so here. */
    if (options->bind_to && strcmp(options->bind_to, "core") == 0 &&
        pash_parse_count(modifier, PASH_MOST_PES, &options->cores_per_pe))
        return true;
    if (options->bind_to && (!*modifier || strcasestr(modifier, "overload") ||
                             strcasecmp(modifier, "if-supported") == 0))
        return true;
    return PASH_REFUSE(problem,
                       "%s %s is unknown; use none, hwthread, core, l3cache, numa or socket",
                       use->name, use->value);
}

static bool take_map_word(struct pash_options *options, const char *word, bool per_resource,
                          struct pash_problem *problem)
{
    const char *const type = hardware_type(word, strlen(word));

    if (strcasecmp(word, "node") == 0)
        options->round_robin = !per_resource;
    else if (type && per_resource)
        options->per_what = type;
    else if (strncasecmp(word, "pe=", 3) == 0)
        return take_count("--map-by PE=", word + 3, &options->cores_per_pe, problem);
    else if (strcasestr(word, "oversubscribe") || strcasecmp(word, "span") == 0 ||
             (type && strcmp(type, "core") != 0))
        pash_words_add(&options->ignored, "--map-by %s", word);
    else if (!type && strcasecmp(word, "slot") != 0)
        return PASH_REFUSE(problem,
                           "--map-by %s is unknown; use slot, node, ppr:N:node or ppr:N:socket, "
                           "with :PE=CORES if you like",
                           word);
    return true;
}

static bool take_map_by(struct pash_options *options, const char *policy,
                        struct pash_problem *problem)
{
    char *const copy = pash_format("%s", policy);
    const bool per_resource = strncasecmp(policy, "ppr:", 4) == 0;
    char *rest = copy + (per_resource ? 4 : 0);
    bool valid = !per_resource ||
                 take_count("--map-by ppr:", strsep(&rest, ":"), &options->per_host, problem);

    while (valid && rest) {
        const char *const word = strsep(&rest, ":,");
        valid = (!*word && rest) || take_map_word(options, word, per_resource, problem);
    }
    free(copy);
    return valid;
}

static bool take_variable(struct pash_options *options, struct pash_words *environment,
                          const struct use *use, struct pash_problem *problem)
{
    const size_t length = strcspn(use->value, "=");

    if (length == 0 || use->value[0] == '-' || strcspn(use->value, " \t\n") < length)
        return PASH_REFUSE(problem, "%s needs a variable's name, not \"%s\"", use->name,
                           use->value);
    if (use->second_value)
        pash_words_add(environment, "%s=%s", use->value, use->second_value);
    else
        pash_words_add(use->value[length] ? environment : &options->exported, "%s", use->value);
    return true;
}

static bool take_export_list(struct pash_options *options, const struct use *use,
                             struct pash_problem *problem)
{
    char *const copy = pash_format("%s", use->value);
    bool valid = true;

    for (char *rest = copy; rest && valid;) {
        const struct use one = {use->name, strsep(&rest, ","), NULL};
        valid = take_variable(options, &options->environment, &one, problem);
    }
    free(copy);
    return valid;
}

static bool take_timeout(struct pash_options *options, const char *text,
                         struct pash_problem *problem)
{
    char *end = NULL;

    options->timeout = strtod(text, &end);
    if (end == text || *end || text[strspn(text, "0123456789.")] || options->timeout > 1e9)
        return PASH_REFUSE(problem, "--timeout needs seconds, such as 30 or 0.5, not \"%s\"", text);
    pash_words_add(&options->environment, "SHMEM_TIMEOUT=%s", text);
    return true;
}

/* The PEs may start elsewhere, or change directory. */
static bool take_output(struct pash_options *options, const char *setting, const struct use *use,
                        struct pash_problem *problem)
{
    const char *const file = use->value;
    if (!*file)
        return PASH_REFUSE(problem, "%s= needs a file name", use->name);
    char *const here = file[0] == '/' ? NULL : getcwd(NULL, 0);
    if (file[0] != '/' && !here)
        return PASH_REFUSE(problem, "%s: cannot name the working directory: %s", use->name,
                           strerror(errno));
    pash_words_add(&options->environment, "%s=%s%s%s", setting, here ? here : "", here ? "/" : "",
                   file);
    free(here);
    return true;
}

static bool apply(struct pash_options *options, enum action action, const struct use *use,
                  struct pash_problem *problem)
{
    struct pash_program *const program = &options->programs[options->program_count - 1];

    switch (action) {
    case COUNT:
        return take_count(use->name, use->value, &program->count, problem);
    case PER_HOST:
        return take_count(use->name, use->value, &options->per_host, problem);
    case CORES_PER_PE:
        return take_count(use->name, use->value, &options->cores_per_pe, problem);
    case HOST:
        return pash_hosts_parse_list(&program->hosts, use->value, problem);
    case HOST_FILE:
        return pash_hosts_read_file(&program->host_file, use->value, problem);
    case EXPORT:
    case GLOBAL_VARIABLE:
        return take_variable(options, &options->environment, use, problem);
    case PROGRAM_VARIABLE:
        return take_variable(options, &program->environment, use, problem);
    case EXPORT_LIST:
        return take_export_list(options, use, problem);
    case BIND_TO:
        return take_bind_to(options, use, problem);
    case MAP_BY:
        return take_map_by(options, use->value, problem);
    case TIMEOUT:
        return take_timeout(options, use->value, problem);
    case PROFILE:
        return take_output(options, "SHMEM_PROFILE", use, problem);
    case TRACE:
        return take_output(options, "SHMEM_TRACE", use, problem);
    case ONE_PER_HOST:
        options->per_host = 1;
        break;
    case ROUND_ROBIN:
        options->round_robin = true;
        break;
    case REPORT_BINDINGS:
        options->report_bindings = true;
        break;
    case DIRECTORY:
        program->directory = use->value;
        break;
    case TAG_OUTPUT:
        options->tag_output = true;
        break;
    case INTERACTIVE:
        options->interactive = true;
        break;
    case CHECK:
        pash_words_add(&options->environment, "SHMEM_CHECK=1");
        break;
    case RACES:
        pash_words_add(&options->environment, "SHMEM_RACES=1");
        break;
    case LAUNCHER:
        options->launcher = use->value;
        break;
    case LAUNCHER_ARGUMENT:
        pash_words_add(&options->launcher_arguments, "%s", use->value);
        break;
    case DRY_RUN:
        options->dry_run = true;
        break;
    case MCA:
        pash_words_add(&options->mca, "--%s", without_dashes(use->name));
        pash_words_add(&options->mca, "%s", use->value);
        pash_words_add(&options->mca, "%s", use->second_value);
        break;
    case IGNORED:
        pash_words_add(&options->ignored, "%s", use->name);
        break;
    case AS_PE:
        options->as_pe = use->value;
        break;
    case HELP:
        options->help = true;
        break;
    case VERSION:
        options->version = true;
        break;
    }
    return true;
}

/* Takes the flag at *cursor with its values. */
static bool parse_flag(struct pash_options *options, char *const **cursor,
                       struct pash_problem *problem)
{
    const char *const word = *(*cursor)++;
    const char *const bare = without_dashes(word);
    /* -n4 has its value attached, as --flag=value does. */
    const bool is_packed = strchr("nN", bare[0]) && bare[0] && isdigit((unsigned char)bare[1]);
    const size_t length = is_packed ? 1 : strcspn(bare, "=");
    const struct flag *const flag = find_flag(bare, length);
    char name[64];
    struct use use = {.name = name, .value = bare[length] ? bare + length + !is_packed : NULL};

    if (!flag)
        return refuse_unknown(word, problem);
    (void)snprintf(name, sizeof name, "%.*s", (int)(bare + length - word), word);
    if (use.value && !*flag->values && flag->action != PROFILE)
        return PASH_REFUSE(problem, "%s takes no value, but was given \"%s\"", name, use.value);
    if (!use.value && !*flag->values)
        use.value = flag->action == PROFILE ? "pashmina-profile.json" : "";
    if (!use.value && !(use.value = *(*cursor)++))
        return PASH_REFUSE(problem, "%s needs a value: %s %s", name, name, flag->values);
    if (strchr(flag->values, ' ') && (flag->action == MCA || !strchr(use.value, '=')) &&
        !(use.second_value = *(*cursor)++))
        return PASH_REFUSE(problem, "%s needs two values: %s %s", name, name, flag->values);
    return apply(options, flag->action, &use, problem);
}

/* As in Open MPI, --host chooses among the hosts of a file. */
static bool merge_host_file(struct pash_program *program, struct pash_problem *problem)
{
    if (!program->host_file.count)
        return true;
    if (!program->hosts.count) {
        program->hosts = program->host_file;
        program->host_file = (struct pash_hosts){0};
        return true;
    }
    const bool has_counts = program->hosts.slots > (int)program->hosts.count;
    for (size_t i = 0; i < program->hosts.count; i++) {
        struct pash_host *const host = &program->hosts.items[i];
        const int position = pash_hosts_find(&program->host_file, host->name);
        if (position < 0)
            return PASH_REFUSE(problem, "--host %s is not in the host file; give only one of them",
                               host->name);
        host->most_slots = program->host_file.items[position].most_slots;
        if (!has_counts)
            (void)pash_hosts_add(&program->hosts, host->name,
                                 program->host_file.items[position].slots - 1);
    }
    return true;
}

bool pash_options_parse(struct pash_options *options, char *const *arguments,
                        struct pash_problem *problem)
{
    *options = (struct pash_options){0};
    do {
        options->programs =
            pash_grow(options->programs, options->program_count, sizeof *options->programs);
        struct pash_program *const program = &options->programs[options->program_count++];
        if (options->program_count > 1)
            program->directory = program[-1].directory;

        while (*arguments && (*arguments)[0] == '-' && strcmp(*arguments, "--") != 0) {
            if (!parse_flag(options, &arguments, problem))
                return false;
            if (options->help || options->version)
                return true;
        }
        arguments += *arguments && strcmp(*arguments, "--") == 0;
        for (; *arguments && strcmp(*arguments, ":") != 0; arguments++)
            pash_words_add(&program->command, "%s", *arguments);
        if (!program->command.count)
            return PASH_REFUSE(problem, "no program to run%s; try oshrun -n 2 ./program, or --help",
                               options->program_count > 1 ? " after ':'" : "");
        if (!merge_host_file(program, problem))
            return false;
    } while (*arguments++);
    return true;
}

int pash_options_size(const struct pash_options *options)
{
    int size = 0;
    for (size_t i = 0; i < options->program_count; i++)
        size += options->programs[i].count;
    return size;
}

const struct pash_program *pash_options_program(const struct pash_options *options, int rank)
{
    const struct pash_program *program = options->programs;
    for (; rank >= program->count; program++)
        rank -= program->count;
    return program;
}
