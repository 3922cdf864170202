#include "tools/oshrun/environment.h"

#include "tools/oshrun/compat.h"
#include "util/error.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The build works this out from bindir and libdir. */
#ifndef PASH_BIN_TO_LIB
#define PASH_BIN_TO_LIB "../lib"
#endif

static char *const *find(char *const *environment, const char *name)
{
    const size_t length = strcspn(name, "=");

    for (; environment && *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return environment;
    return NULL;
}

const char *pash_environment_get(char *const *environment, const char *name)
{
    char *const *const entry = find(environment, name);
    return entry ? strchr(*entry, '=') + 1 : NULL;
}

void pash_environment_put(struct pash_words *environment, const char *assignment)
{
    char **const entry = (char **)find(environment->items, assignment);

    if (entry) {
        free(*entry);
        *entry = pash_format("%s", assignment);
    } else {
        pash_words_add(environment, "%s", assignment);
    }
}

static bool starts_with_any(const char *assignment, const char *const *prefixes)
{
    while (*prefixes && !pash_starts_with(assignment, *prefixes))
        prefixes++;
    return *prefixes;
}

static bool describes_another_job(const char *assignment)
{
    static const char *const prefixes[] = {"PMI_",      "PMIX_SERVER_URI", "OMPI_COMM_WORLD_",
                                           "MPI_LOCAL", "OMPI_MCA_orte_",  "OMPI_MCA_ess",
                                           NULL};
    return starts_with_any(assignment, prefixes);
}

static void drop(const char *const *prefixes)
{
    struct pash_words names = {0};

    for (char **entry = environ; *entry; entry++)
        if (starts_with_any(*entry, prefixes))
            pash_words_add(&names, "%.*s", (int)strcspn(*entry, "="), *entry);
    for (size_t i = 0; i < names.count; i++)
        if (unsetenv(names.items[i]) != 0)
            pash_fatal_errno("drop an enclosing job's variables", errno);
    pash_words_free(&names);
}

void pash_environment_leave_pmix_job(void)
{
    static const char *const prefixes[] = {"PMIX_NAMESPACE=",
                                           "PMIX_RANK=",
                                           "PMIX_ID=",
                                           "PMIX_SERVER_",
                                           "PMIX_SYSTEM_TMPDIR=",
                                           "PMIX_SECURITY_MODE=",
                                           "PMIX_BFROP_",
                                           "PMIX_GDS_MODULE=",
                                           "PMIX_PTL_MODULE=",
                                           "PMIX_DSTORE_",
                                           "PMIX_HOSTNAME=",
                                           "PMIX_VERSION=",
                                           "PMIX_PARAM_FILE_PASSED=",
                                           "PRTE_LAUNCHED=",
                                           "OMPI_COMM_WORLD_",
                                           "OMPI_UNIVERSE_SIZE=",
                                           "OMPI_MCA_orte_",
                                           "OMPI_MCA_ess",
                                           "OMPI_MCA_pmix=",
                                           "OMPI_MCA_schizo=^orte",
                                           NULL};

    /* Outside a job, some of these are the user's settings. */
    if (getenv("PMIX_NAMESPACE") || getenv("PMIX_RANK") || getenv("OMPI_COMM_WORLD_RANK"))
        drop(prefixes);
}

void pash_environment_leave_job(void)
{
    static const char *const prefixes[] = {
        "PMI_FD=",   "PMI_PORT=",        "PMI_ID=",
        "PMI_RANK=", "PMI_SIZE=",        "PMI_JOBID=",
        "MPI_LOCAL", "HYDI_CONTROL_FD=", PASH_LIBRARY_PATH_VARIABLE,
        NULL};

    pash_environment_leave_pmix_job();
    drop(prefixes);
}

/* Lets a program that also uses Open MPI start. */
static void add_open_mpi_settings(struct pash_words *environment,
                                  const struct pash_options *options)
{
    /* Under any PMIx server but its own or Slurm's, Open MPI 4 runs as N jobs of one process. */
    const bool is_foreign =
        !options->as_pe || (getenv("PMIX_NAMESPACE") && !getenv("OMPI_MCA_orte_local_daemon_uri"));
    if (is_foreign && !getenv("OMPI_MCA_schizo"))
        pash_words_add(environment, "OMPI_MCA_schizo=^orte");

    for (size_t i = 0; i < options->mca.count; i += 3) {
        char *const *const flag = &options->mca.items[i];
        char *const assignment = pash_format(
            "%s_MCA_%s=%s", strstr(flag[0], "pmixmca") ? "PMIX" : "OMPI", flag[1], flag[2]);
        pash_environment_put(environment, assignment);
        free(assignment);
    }
}

/* NULL if it cannot be found. */
static const char *own_libraries(void)
{
    static char *directory;
    static bool is_known;
    char *const program = is_known ? NULL : realpath("/proc/self/exe", NULL);

    if (program) {
        char *const path = pash_format("%s/" PASH_BIN_TO_LIB, dirname(program));
        directory = realpath(path, NULL);
        free(path);
        free(program);
    }
    is_known = true;
    return directory;
}

/* A program linked by plain `cc -lsma` has no RPATH. The system's own directories need no help. */
static const char *library_directory(void)
{
    return own_libraries() && !pash_starts_with(own_libraries(), "/usr/lib") ? own_libraries()
                                                                             : NULL;
}

static void prepend(struct pash_words *environment, const char *name, const char *first)
{
    const char *const rest = pash_environment_get(environment->items, name);
    char *const assignment =
        pash_format("%s=%s%s%s", name, first, rest && *rest ? ":" : "", rest ? rest : "");

    pash_environment_put(environment, assignment);
    free(assignment);
}

static enum pash_compat compat_in(const struct pash_words *environment,
                                  const struct pash_program *program)
{
    return pash_compat_of(program, pash_environment_get(environment->items, "SHMEM_COMPAT"));
}

static void add_compat(struct pash_words *environment, const struct pash_program *program)
{
    const enum pash_compat compat = compat_in(environment, program);
    if (compat == PASH_COMPAT_NEEDLESS)
        return;
    char *const library =
        pash_format("%s/pashmina/compat/liboshmem.so.40", own_libraries() ? own_libraries() : "");

    if (access(library, R_OK) != 0)
        pash_fatal("%s needs %s, which cannot be read; install Pashmina's shared libraries, or set "
                   "SHMEM_COMPAT=0",
                   program->command.items[0], library);
    if (compat == PASH_COMPAT_BY_PRELOAD && strpbrk(library, " :"))
        pash_fatal(
            "%s has an RPATH, and LD_PRELOAD cannot name %s; move Pashmina to a path with no "
            "blank or colon",
            program->command.items[0], library);
    if (compat == PASH_COMPAT_BY_PRELOAD)
        prepend(environment, "LD_PRELOAD", library);
    prepend(environment, "LD_LIBRARY_PATH", dirname(library));
    free(library);
}

void pash_environment_note_compat(const struct pash_options *options)
{
    for (size_t i = 0; i < options->program_count; i++) {
        struct pash_words environment = pash_environment_of(options, &options->programs[i]);
        const bool is_needed =
            compat_in(&environment, &options->programs[i]) != PASH_COMPAT_NEEDLESS;
        pash_words_free(&environment);
        if (is_needed) {
            pash_note("the program runs on Pashmina in place of Open MPI's liboshmem; "
                      "SHMEM_COMPAT=0 turns that off");
            return;
        }
    }
}

static void add_library_path(struct pash_words *environment, const struct pash_options *options)
{
    const char *const original = options->as_pe ? getenv(PASH_LIBRARY_PATH_VARIABLE) : NULL;
    const char *const path = original ? original : getenv("LD_LIBRARY_PATH");
    const char *const directory = library_directory();

    if (!directory && !original)
        return;
    char *const assignment =
        pash_format("LD_LIBRARY_PATH=%s%s%s", path ? path : "",
                    path && *path && directory ? ":" : "", directory ? directory : "");
    pash_environment_put(environment, assignment);
    free(assignment);
}

struct pash_words pash_environment_of(const struct pash_options *options,
                                      const struct pash_program *program)
{
    struct pash_words environment = {0};

    for (char **entry = environ; *entry; entry++)
        if (options->as_pe || !describes_another_job(*entry))
            pash_words_add(&environment, "%s", *entry);
    add_library_path(&environment, options);
    add_open_mpi_settings(&environment, options);
    for (size_t i = 0; i < options->environment.count; i++)
        pash_environment_put(&environment, options->environment.items[i]);
    for (size_t i = 0; i < program->environment.count; i++)
        pash_environment_put(&environment, program->environment.items[i]);
    add_compat(&environment, program);
    return environment;
}

void pash_environment_put_place(struct pash_words *environment, int rank, int size, int local_rank,
                                int local_count)
{
    const struct {
        const char *name;
        int value;
    } variables[] = {{"OMPI_COMM_WORLD_RANK", rank},
                     {"OMPI_COMM_WORLD_SIZE", size},
                     {"OMPI_COMM_WORLD_LOCAL_RANK", local_rank},
                     {"OMPI_COMM_WORLD_LOCAL_SIZE", local_count},
                     {"OMPI_COMM_WORLD_NODE_RANK", local_rank}};

    /* Those from Open MPI's own launcher, or from -x, stand. OMPI_UNIVERSE_SIZE is left out,
     * since mpirun refuses to start where it is set. */
    for (size_t i = 0; i < PASH_COUNT(variables); i++)
        if (!find(environment->items, variables[i].name))
            pash_words_add(environment, "%s=%d", variables[i].name, variables[i].value);
}

int pash_environment_number(const char *const *names)
{
    for (; *names; names++) {
        const char *const text = getenv(*names);
        int number = 0;
        if (text && pash_parse_index(text, PASH_MOST_PES, &number))
            return number;
    }
    return -1;
}
