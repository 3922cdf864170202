#include "tools/oshrun/command_line.h"

#include "tools/oshrun/flag_values.h"
#include "tools/oshrun/word_file.h"

#include <string.h>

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

static struct pash_program *add_program(struct pash_options *options, const char *directory)
{
    options->programs =
        pash_grow(options->programs, options->program_count, sizeof *options->programs);
    options->programs[options->program_count].directory = directory;
    return &options->programs[options->program_count++];
}

/* Fills in the last program, and adds one for each ':'. */
static bool parse_programs(struct pash_options *options, char *const *arguments,
                           struct pash_problem *problem)
{
    struct pash_program *program = &options->programs[options->program_count - 1];

    for (bool is_first = true;; is_first = false) {
        while (*arguments && (*arguments)[0] == '-' && strcmp(*arguments, "--") != 0) {
            if (!pash_flag_take(options, &arguments, problem))
                return false;
            if (options->help || options->version)
                return true;
        }
        if (options->app_file && !options->is_in_app_file)
            return !*arguments ||
                   PASH_REFUSE(problem,
                               "the app file names the programs; drop \"%s\", or move it there",
                               *arguments);
        arguments += *arguments && strcmp(*arguments, "--") == 0;
        for (; *arguments && strcmp(*arguments, ":") != 0; arguments++)
            pash_words_add(&program->command, "%s", *arguments);
        if (!program->command.count)
            return PASH_REFUSE(problem, "no program to run%s; try oshrun -n 2 ./program, or --help",
                               is_first ? "" : " after ':'");
        if (!merge_host_file(program, problem))
            return false;
        if (!*arguments++ || (options->is_in_app_file && !*arguments))
            return true;
        program = add_program(options, program->directory);
    }
}

struct app_reading {
    struct pash_options *options;
    struct pash_program defaults; /* from the command line */
};

static bool take_app_line(void *context, const struct pash_words *words,
                          struct pash_problem *problem)
{
    const struct app_reading *const reading = context;
    const struct pash_words *const variables = &reading->defaults.environment;
    struct pash_program *const program = add_program(reading->options, reading->defaults.directory);

    program->count = reading->defaults.count;
    for (size_t i = 0; i < variables->count; i++)
        pash_words_add(&program->environment, "%s", variables->items[i]);
    return parse_programs(reading->options, words->items + (strcmp(words->items[0], ":") == 0),
                          problem);
}

static bool read_app_file(struct pash_options *options, struct pash_problem *problem)
{
    if (!merge_host_file(&options->programs[0], problem))
        return false;
    struct app_reading reading = {options, options->programs[0]};
    options->programs[0] = (struct pash_program){0};
    options->program_count = 0;
    options->is_in_app_file = true;

    const bool valid =
        pash_word_file_read("app file", options->app_file, take_app_line, &reading, problem) &&
        (options->program_count ||
         PASH_REFUSE(problem, "the app file %s names no program", options->app_file));
    if (valid && !options->programs[0].hosts.count)
        options->programs[0].hosts = reading.defaults.hosts;
    else
        pash_hosts_free(&reading.defaults.hosts);
    pash_hosts_free(&reading.defaults.host_file);
    pash_words_free(&reading.defaults.environment);
    return valid;
}

bool pash_options_parse(struct pash_options *options, char *const *arguments,
                        struct pash_problem *problem)
{
    *options = (struct pash_options){0};
    (void)add_program(options, NULL);
    if (!parse_programs(options, arguments, problem))
        return false;
    if (options->help || options->version)
        return true;
    if (options->app_file && !read_app_file(options, problem))
        return false;
    if (options->binds_to_socket && !options->bind_to && !options->cores_per_pe)
        options->bind_to = "package";
    return !options->default_host_file || options->programs[0].hosts.count ||
           pash_hosts_read_file(&options->programs[0].hosts, options->default_host_file, problem);
}
