/* The rules that all clients share. */
#include "pmi/pmi.h"

#include "pmi/launcher.h"
#include "pmi/supervision.h"
#include "util/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static const struct pash_pmi_client *_Atomic client;
static pid_t owner;

void pash_pmi_init(struct pash_pmi_job *job)
{
    const struct pash_launcher_choice choice = pash_pmi_choose_client();

    owner = getpid();
    pash_pmi_state.active = true;
    choice.client->init(job);
    if (job->size == 1 && choice.is_from_mpi)
        pash_launcher_refuse_lone_mpi();
    if (choice.may_be_supervised)
        pash_supervision_open(job->rank, job->size);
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
    if (!is_active || !pash_pmi_state.leaving) {
        pash_pmi_state.active = is_active;
        (void)pash_supervision_send(PASH_SUPERVISION_ACTIVE, is_active);
    }
    (void)pthread_mutex_unlock(&order);
}

void pash_pmi_abort(int status)
{
    if (!is_connected())
        return;
    pash_pmi_state.leaving = true;
    /* oshrun keeps the status and the last output, which not every launcher does. */
    if (!pash_supervision_send(PASH_SUPERVISION_ABORT, status))
        client->abort(status);
}

void pash_pmi_finalize(void)
{
    if (!is_connected() || atomic_exchange(&pash_pmi_state.leaving, true))
        return;
    pash_pmi_set_active(false);
    client->finalize();
}

void pash_pmi_on_report(void (*report)(bool timed_out))
{
    pash_supervision_on_report(report);
}

bool pash_pmi_is_supervised(void)
{
    return pash_supervision_is_open();
}
