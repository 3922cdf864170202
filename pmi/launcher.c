#include "pmi/launcher.h"

#include "pmi/lineage.h"
#include "pmi/pmi1_wire.h"
#include "pmi/supervision.h"
#include "util/error.h"
#include "util/hash.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* "PLACE PID": a PE leaves this to its children, who may outlive the line that leads to it. */
#define TAKEN_VARIABLE "PASHMINA_PLACE_TAKEN"

enum kind { PMIX, PMI1, SRUN };

static const struct launcher {
    const char *variables[5]; /* of one process's place; the first shows that it is in use */
    const char *size;         /* a process is alone only if this is 1 and `rank` is 0 */
    const char *rank;
    const char *name;
    const char *remedy;
} launchers[] = {
    [PMIX] = {.variables = {"PMIX_NAMESPACE", "PMIX_RANK"}},
    [PMI1] = {.variables = {"PMI_FD", "PMI_RANK", "PMI_SIZE"}},
    [SRUN] = {{"SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_TASK_PID"},
              "SLURM_STEP_NUM_TASKS",
              "SLURM_PROCID",
              "srun",
              "add --mpi=pmix or --mpi=pmi2 to srun"},
    {{"PMI_PORT", "PMI_ID"}, NULL, NULL, "the launcher", "drop its -pmi-port flag"},
    {{"PALS_RANKID", "PALS_APID"},
     "PALS_LOCAL_SIZE",
     "PALS_RANKID",
     "Cray's PALS launcher",
     "set PALS_PMI=pmix"},
    {{"ALPS_APP_PE", "ALPS_APP_ID"}, NULL, NULL, "Cray's ALPS launcher", "use mpirun or prterun"},
    {{"FLUX_TASK_RANK", "FLUX_JOB_ID"},
     "FLUX_JOB_SIZE",
     "FLUX_TASK_RANK",
     "the Flux launcher",
     "add -o pmi=simple to flux run"},
    {{"JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_RANK"},
     "JSM_NAMESPACE_SIZE",
     "JSM_NAMESPACE_RANK",
     "the jsrun launcher",
     "keep its PMIX_ variables"},
};

static long number_in(const char *variable, long fallback)
{
    const char *const text = variable ? getenv(variable) : NULL;
    return text ? strtol(text, NULL, 10) : fallback;
}

/* Running N jobs of one PE would give wrong answers silently. */
static void refuse_unless_alone(const struct launcher *launcher)
{
    const char *const value = getenv(launcher->variables[0]);
    if (value && (number_in(launcher->size, LONG_MAX) > 1 || number_in(launcher->rank, 0) > 0))
        pash_fatal("%s started this process (%s=%s) with neither PMIx nor PMI-1 to join the "
                   "others; %s, or start the job with oshrun",
                   launcher->name, launcher->variables[0], value, launcher->remedy);
}

/* Wrapper scripts set these for other libraries, so they count only if no launcher is in reach. */
static void refuse_traces_of_launchers(void)
{
    static const char *const sizes[] = {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MPI_LOCALNRANKS",
                                        "MV2_COMM_WORLD_SIZE"};

    for (size_t kind = SRUN; kind < PASH_COUNT(launchers); kind++)
        refuse_unless_alone(&launchers[kind]);
    for (size_t i = 0; i < PASH_COUNT(sizes); i++)
        if (number_in(sizes[i], 0) > 1)
            pash_fatal("a launcher set %s=%ld but offers neither PMIx (PMIX_NAMESPACE) nor PMI-1 "
                       "(PMI_FD); keep its variables, or start the job with oshrun",
                       sizes[i], number_in(sizes[i], 0));
    if (getenv("PMIX_RANK"))
        pash_fatal("a launcher set PMIX_RANK but not PMIX_NAMESPACE; keep its variables, or start "
                   "the job with oshrun");
}

/* The process behind PMI_FD, which is 0 if it is outside this container; or -1 if there is none. */
static pid_t pmi1_server(void)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    const bool is_open =
        getsockopt((int)number_in("PMI_FD", -1), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
    return is_open && peer.uid != (uid_t)-1 && peer.pid != getpid() ? peer.pid : -1;
}

/* MPI_Finalize closes PMI_FD, so where oshrun offers both, PMIx is the one that lasts. */
static bool is_pmi1_for_mpi(void)
{
    const char *const inode = getenv(PASH_PMI1_FOR_MPI_VARIABLE);
    struct stat socket;

    return inode && getenv("PMIX_NAMESPACE") && fstat((int)number_in("PMI_FD", -1), &socket) == 0 &&
           socket.st_ino == strtoull(inode, NULL, 10);
}

/* Whether PMIx's variables are those that srun's caller had. */
static bool is_pmix_from_outside_step(void)
{
    static const char prefix[] = "slurm.pmix."; /* then JOB.STEP */
    const char *const name = getenv("PMIX_NAMESPACE");
    char *end = NULL;

    if (!name)
        return true;
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return getenv(PASH_SUPERVISION_VARIABLE) || getenv("OMPI_COMM_WORLD_SIZE") ||
               number_in("PMIX_RANK", 0) != number_in("SLURM_PROCID", 0);
    /* The parts of a heterogeneous job share one name. */
    return !getenv("SLURM_HET_SIZE") &&
           (strtol(name + strlen(prefix), &end, 10) != number_in("SLURM_JOB_ID", -1) ||
            (*end == '.' && strtol(end + 1, NULL, 10) != number_in("SLURM_STEP_ID", -1)));
}

/* Lower is nearer. A launcher that starts processes through a daemon brings an enclosing job's
 * variables along with its own, so their lines are equally long. A descriptor cannot travel that
 * way, and srun names the process that it started. */
static int distance_of(size_t kind, const struct pash_lineage *lineage, pid_t server)
{
    enum { OPEN_SOCKET, SRUN_TASK, PROTOCOL, CLOSED_SOCKET, OTHER, RANKS };
    int rank = kind == PMIX ? PROTOCOL : OTHER;

    if (kind == PMI1)
        rank = server >= 0 ? OPEN_SOCKET : CLOSED_SOCKET;
    if (kind == SRUN && lineage->eldest == number_in("SLURM_TASK_PID", -1) &&
        is_pmix_from_outside_step())
        rank = SRUN_TASK;
    return lineage->length * RANKS + rank;
}

/* Leaves the mark, unless an ancestor has left the same: then it returns false. */
static bool mark_place(bool is_surely_free)
{
    const char *const found = getenv(TAKEN_VARIABLE);
    char mark[64];
    uint64_t place = 0;

    for (size_t kind = 0; kind < PASH_COUNT(launchers); kind++)
        for (const char *const *name = launchers[kind].variables; *name; name++) {
            const char *const value = getenv(*name);
            place = value ? pash_hash(place, value, strlen(value) + 1) : place;
        }
    (void)snprintf(mark, sizeof mark, "%016" PRIx64 " %d", place, (int)getpid());
    if (found && !is_surely_free && strncmp(found, mark, strcspn(mark, " ")) == 0)
        return strcmp(found, mark) == 0; /* a PE may exec another program */
    if (setenv(TAKEN_VARIABLE, mark, 1) != 0)
        pash_fatal_errno("set " TAKEN_VARIABLE, errno);
    return true;
}

struct pash_launcher_choice pash_pmi_choose_client(void)
{
    static const char *const link_variables[] = {PASH_SUPERVISION_VARIABLE, NULL};
    const struct pash_launcher_choice alone = {.client = &pash_singleton_client};
    const pid_t server = pmi1_server();
    struct pash_lineage lineage = {.length = INT_MAX};
    size_t nearest = PASH_COUNT(launchers);
    int least = INT_MAX;

    for (size_t kind = 0; kind < PASH_COUNT(launchers); kind++) {
        if (!getenv(launchers[kind].variables[0]) || (kind == PMI1 && is_pmi1_for_mpi()))
            continue;
        const struct pash_lineage line =
            pash_lineage_of(launchers[kind].variables, kind == PMI1 ? server : 0);
        const int distance = distance_of(kind, &line, server);
        if (distance < least) {
            least = distance;
            nearest = kind;
            lineage = line;
        }
    }
    /* A PE does not pass PMI_FD on, so one that is open comes from a launcher that it started. */
    if (least < INT_MAX && !mark_place(nearest == PMI1 && server >= 0))
        return alone;
    if (lineage.has_other) {
        pash_warn("another OpenSHMEM program started this one, which therefore runs as PE 0 of 1; "
                  "to hand it a place in the job, exec it without a fork");
        return alone;
    }

    const struct pash_launcher_choice choice = {
        .client = nearest == PMIX   ? &pash_pmix_client
                  : nearest == PMI1 ? &pash_pmi1_client
                                    : &pash_singleton_client,
        .may_be_supervised = lineage.length == 0 || !getenv(PASH_SUPERVISION_VARIABLE) ||
                             pash_lineage_of(link_variables, 0).length <= lineage.length,
        .is_from_mpi =
            nearest == PMIX && lineage.length == 0 && dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world")};
    if (nearest == SRUN && lineage.eldest == number_in("SLURM_TASK_PID", -1))
        refuse_unless_alone(&launchers[SRUN]);
    else if (nearest >= SRUN)
        refuse_traces_of_launchers();
    return choice;
}

void pash_launcher_refuse_lone_mpi(void)
{
    if (getenv("PMI_FD") && number_in("PMI_SIZE", 0) > 1)
        pash_fatal("MPI_Init started Open MPI as a job of one process, since it cannot use this "
                   "launcher's PMI-1; start the job with mpirun, prterun or srun --mpi=pmix");
    for (size_t kind = SRUN; kind < PASH_COUNT(launchers); kind++)
        refuse_unless_alone(&launchers[kind]);
}
