/* Chooses the client, and keeps the rules that all clients share. */
#include "pmi/client.h"
#include "pmi/link.h"
#include "util/clock.h"
#include "util/error.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static const struct pash_pmi_client *_Atomic client;
static pid_t owner;
static atomic_bool active;
static atomic_bool leaving;

static long number_in(const char *variable)
{
    const char *const text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

/* Running N jobs of one PE would give wrong answers silently. */
static void refuse_unusable_launcher(void)
{
    static const char *const sizes[] = {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MPI_LOCALNRANKS"};
    const long tasks = number_in("SLURM_STEP_NUM_TASKS");

    if (getenv("PMI_PORT"))
        pash_fatal("the launcher offers PMI only on a port (PMI_PORT); drop its -pmi-port flag, or "
                   "start the job with oshrun");
    if (tasks > 1)
        pash_fatal("srun started %ld tasks with no PMI to join them; add --mpi=pmix or --mpi=pmi2 "
                   "to srun, or start the job with oshrun",
                   tasks);
    for (size_t i = 0; i < PASH_COUNT(sizes); i++)
        if (number_in(sizes[i]) > 1)
            pash_fatal("a launcher set %s=%ld but offers neither PMIx (PMIX_NAMESPACE) nor PMI-1 "
                       "(PMI_FD); keep its variables, or start the job with oshrun",
                       sizes[i], number_in(sizes[i]));
    if (getenv("PMIX_RANK"))
        pash_fatal("a launcher set PMIX_RANK but not PMIX_NAMESPACE; keep its variables, or start "
                   "the job with oshrun");
}

static const struct pash_pmi_client *choose_client(void)
{
    if (getenv("PMIX_NAMESPACE"))
        return &pash_pmix_client;
    if (getenv("PMI_FD"))
        return &pash_pmi1_client;
    refuse_unusable_launcher();
    return &pash_singleton_client;
}

/* Alone, it starts a PMIx server of its own, which then looks like our launcher. */
static bool is_lone_open_mpi(void)
{
    return getenv("PMIX_NAMESPACE") && dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world");
}

void pash_pmi_init(struct pash_pmi_job *job)
{
    const struct pash_pmi_client *const chosen = choose_client();

    owner = getpid();
    active = true;
    chosen->init(job);
    if (job->size == 1 && getenv("PMI_FD") && number_in("PMI_SIZE") > 1 && is_lone_open_mpi())
        pash_fatal("MPI_Init started Open MPI as a job of one process, since it cannot use this "
                   "launcher's PMI-1; start the job with mpirun, prterun or srun --mpi=pmix");
    pash_link_open(job->rank, job->size);
    client = chosen;
}

void pash_pmi_put(const char *key, const void *value, size_t size)
{
    if (size > PASH_PMI_VALUE_MAX)
        pash_fatal("cannot publish %zu bytes as %s: the limit is %d", size, key,
                   PASH_PMI_VALUE_MAX);
    client->put(key, value, size);
}

void pash_pmi_fence(void)
{
    client->fence();
}

size_t pash_pmi_get(int rank, const char *key, void *value, size_t capacity)
{
    const size_t size = client->get(rank, key, value, capacity);
    if (size > capacity)
        pash_fatal("PE %d published %zu bytes as %s where at most %zu fit; use one version of "
                   "Pashmina on every host",
                   rank, size, key, capacity);
    return size;
}

/* A forked child shares the connections, and must not speak for its parent. */
static bool is_connected(void)
{
    return client && getpid() == owner;
}

void pash_pmi_set_active(bool is_active)
{
    static pthread_mutex_t order = PTHREAD_MUTEX_INITIALIZER;

    /* A global exit may finalize on another thread while this one is still in shmem_init. */
    (void)pthread_mutex_lock(&order);
    if (!is_active || !leaving) {
        active = is_active;
        (void)pash_link_send(PASH_LINK_ACTIVE, is_active);
    }
    (void)pthread_mutex_unlock(&order);
}

bool pash_pmi_is_active(void)
{
    return active;
}

void pash_pmi_abort(int status)
{
    if (!is_connected())
        return;
    leaving = true;
    /* oshrun keeps the status and the last output, which not every launcher does. */
    if (!pash_link_send(PASH_LINK_ABORT, status))
        client->abort(status);
}

void pash_pmi_finalize(void)
{
    if (!is_connected() || atomic_exchange(&leaving, true))
        return;
    pash_pmi_set_active(false);
    client->finalize();
}

void pash_pmi_launcher_lost(void)
{
    /* Not pash_fatal, which would turn to the launcher. */
    if (atomic_exchange(&leaving, true))
        return;
    pash_note("the launcher is gone, so this PE ends");
    _exit(EXIT_FAILURE);
}

void pash_pmi_await_verdict(void)
{
    const uint64_t deadline = pash_now() + 2 * PASH_SECOND;
    while (pash_now() < deadline)
        pash_sleep(100 * PASH_MILLISECOND);
}
