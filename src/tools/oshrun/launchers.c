#include "tools/oshrun/launchers.h"

#include "tools/oshrun/process.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* In order of preference. */
static const struct {
    enum pash_launcher_kind kind;
    const char *name;
    const char *other_name;
    const char *programs[4];
    const char *package;
} known[] = {
    {PASH_LAUNCHER_SRUN, "srun", "slurm", {"srun"}, "slurm-client"},
    {PASH_LAUNCHER_PRTERUN, "prterun", "prrte", {"prterun"}, "prrte, or Open MPI 5"},
    {PASH_LAUNCHER_MPIRUN,
     "mpirun",
     "openmpi",
     {"mpirun", "mpirun.openmpi", "orterun"},
     "openmpi-bin"},
    {PASH_LAUNCHER_HYDRA, "hydra", "mpich", {"mpiexec.hydra", "mpiexec", "mpirun"}, "mpich"},
};

const char *pash_slurm_job(void)
{
    const char *const job = getenv("SLURM_JOB_ID");
    return job ? job : getenv("SLURM_JOBID");
}

bool pash_launcher_takes_mca(const struct pash_launcher *launcher)
{
    return launcher->kind == PASH_LAUNCHER_PRTERUN || launcher->kind == PASH_LAUNCHER_MPIRUN;
}

/* mpirun and mpiexec are links to Open MPI's launcher or to Hydra. LOCAL means neither. */
static enum pash_launcher_kind kind_of(const char *path)
{
    char *const target = realpath(path, NULL);
    const bool is_hydra = strstr(basename(target ? target : path), "hydra");
    const char *const name = basename(path);

    free(target);
    if (is_hydra || strstr(name, "hydra") || strstr(name, "mpich"))
        return PASH_LAUNCHER_HYDRA;
    if (pash_starts_with(name, "srun"))
        return PASH_LAUNCHER_SRUN;
    if (pash_starts_with(name, "prterun"))
        return PASH_LAUNCHER_PRTERUN;
    if (pash_starts_with(name, "mpirun") || pash_starts_with(name, "mpiexec") ||
        pash_starts_with(name, "orterun"))
        return PASH_LAUNCHER_MPIRUN;
    return PASH_LAUNCHER_LOCAL;
}

static bool find(struct pash_launcher *launcher, size_t choice)
{
    for (const char *const *program = known[choice].programs; *program; program++) {
        char *const path = pash_find_program(*program);
        if (path && kind_of(path) == known[choice].kind) {
            *launcher = (struct pash_launcher){known[choice].kind, path};
            return true;
        }
        free(path);
    }
    return false;
}

void pash_launchers_list(void (*visit)(const char *name, const char *path))
{
    struct pash_launcher launcher;

    for (size_t i = 0; i < PASH_COUNT(known); i++)
        if (find(&launcher, i)) {
            visit(known[i].name, launcher.path);
            free((char *)launcher.path);
        }
}

static bool find_named(struct pash_launcher *launcher, const char *name,
                       struct pash_problem *problem)
{
    for (size_t i = 0; i < PASH_COUNT(known); i++)
        if (strcmp(name, known[i].name) == 0 || strcmp(name, known[i].other_name) == 0)
            return find(launcher, i) ||
                   PASH_REFUSE(problem,
                               "the launcher %s is not on the PATH; install the package %s",
                               known[i].name, known[i].package);
    if (kind_of(name) == PASH_LAUNCHER_LOCAL && !strchr(name, '/'))
        return PASH_REFUSE(problem,
                           "--launcher %s is unknown; use local, srun, prterun, mpirun or hydra, "
                           "or the path of one",
                           name);
    launcher->path = pash_find_program(name);
    if (!launcher->path)
        return PASH_REFUSE(problem, "--launcher %s: there is no such program", name);
    launcher->kind = kind_of(launcher->path);
    return launcher->kind != PASH_LAUNCHER_LOCAL ||
           PASH_REFUSE(problem,
                       "--launcher %s: its name must start with srun, prterun, mpirun or "
                       "mpiexec.hydra, so that oshrun knows its flags",
                       name);
}

static bool choose(struct pash_launcher *launcher, const struct pash_options *options,
                   const struct pash_placement *placement, struct pash_problem *problem)
{
    const bool names_no_host = !placement->host_of_rank;
    const bool stays_here = names_no_host || pash_placement_is_local(placement);

    *launcher = (struct pash_launcher){PASH_LAUNCHER_LOCAL, NULL};
    if (pash_launcher_is(options, PASH_LAUNCHER_LOCAL))
        return stays_here ||
               PASH_REFUSE(problem, "--launcher local cannot reach other hosts; drop it, or them");
    if (options->launcher)
        return find_named(launcher, options->launcher, problem);
    if (pash_slurm_job() && (names_no_host || !stays_here))
        return find(launcher, 0) ||
               PASH_REFUSE(problem, "this is a Slurm allocation, but srun is not on the PATH; "
                                    "install the package slurm-client, or use --launcher local");
    if (stays_here)
        return true;
    for (size_t i = 1; i < PASH_COUNT(known); i++)
        if (find(launcher, i))
            return true;
    return PASH_REFUSE(problem, "a job on other hosts needs prterun, Open MPI's mpirun or "
                                "mpiexec.hydra on the PATH; install the package openmpi-bin "
                                "(Debian, Ubuntu), prrte or openmpi (Fedora, RHEL), or mpich, on "
                                "every host; each of them works over ssh");
}

/* Otherwise the launcher would run the PEs as oshrun's own user, and say nothing. */
static bool can_log_in(enum pash_launcher_kind kind, const char *host, struct pash_problem *problem)
{
    if (kind == PASH_LAUNCHER_HYDRA || pash_host_has_own_user(host))
        return true;
    if (kind == PASH_LAUNCHER_SRUN)
        return PASH_REFUSE(
            problem, "%s: srun cannot change the user; drop it, or use --launcher mpirun", host);
    return !pash_host_is_local(pash_host_without_user(host)) ||
           PASH_REFUSE(problem,
                       "%s is this host, where only Hydra can change the user; drop the user, or "
                       "use --launcher hydra",
                       host);
}

bool pash_launcher_choose(struct pash_launcher *launcher, const struct pash_options *options,
                          const struct pash_placement *placement, struct pash_problem *problem)
{
    bool valid = choose(launcher, options, placement, problem);

    for (size_t i = 0; i < placement->hosts.count && valid; i++)
        valid = can_log_in(launcher->kind, placement->hosts.items[i].name, problem);
    return valid;
}

const char *pash_launcher_name(enum pash_launcher_kind kind)
{
    for (size_t i = 0; i < PASH_COUNT(known); i++)
        if (known[i].kind == kind)
            return known[i].name;
    return "local";
}

bool pash_launcher_is(const struct pash_options *options, enum pash_launcher_kind kind)
{
    return options->launcher && strcmp(options->launcher, pash_launcher_name(kind)) == 0;
}

int pash_launcher_pause_signal(bool is_hydra)
{
    return is_hydra ? SIGQUIT : SIGABRT;
}

bool pash_srun_has_pmix(const char *srun)
{
    char *const command[] = {(char *)srun, (char *)"--mpi=list", NULL};
    const int listing = memfd_create("srun", MFD_CLOEXEC);
    posix_spawn_file_actions_t actions;
    char text[1024] = "";
    pid_t pid = 0;

    if (listing < 0)
        return false;
    if (posix_spawn_file_actions_init(&actions) == 0) {
        if (posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) !=
                0 ||
            posix_spawn_file_actions_adddup2(&actions, listing, STDOUT_FILENO) != 0 ||
            posix_spawn_file_actions_adddup2(&actions, listing, STDERR_FILENO) != 0 ||
            posix_spawn(&pid, srun, &actions, NULL, command, environ) != 0 ||
            waitpid(pid, NULL, 0) != pid || pread(listing, text, sizeof text - 1, 0) < 0)
            text[0] = '\0';
        (void)posix_spawn_file_actions_destroy(&actions);
    }
    (void)close(listing);
    return strstr(text, "pmix");
}
