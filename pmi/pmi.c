/* The rules that all clients share. */
#include "pmi/client.h"
#include "pmi/launcher.h"
#include "pmi/link.h"
#include "util/clock.h"
#include "util/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static const struct pash_pmi_client *_Atomic client;
static pid_t owner;
static atomic_bool active;
static atomic_bool leaving;

void pash_pmi_init(struct pash_pmi_job *job)
{
    const struct pash_launcher_choice choice = pash_launcher_choose();

    owner = getpid();
    active = true;
    choice.client->init(job);
    if (job->size == 1 && choice.is_from_mpi)
        pash_launcher_refuse_lone_mpi();
    if (choice.may_link)
        pash_link_open(job->rank, job->size);
    client = choice.client;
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
