#include "core/ops/leave.h"

#include "core/job/job.h"
#include "core/memory/control.h"
#include "core/ops/route.h"
#include "core/progress/wait.h"
#include "pmi/pmi.h"

#define EXITED UINT64_MAX

/* Counts the last finalizes, from 1: a job may initialize again. */
static _Atomic uint64_t finalizes = 1;

/* The last PE of each host tells PE 0, and the last of those releases every host. */
static void arrive(int leader)
{
    const uint64_t on_host = atomic_fetch_add(&pash_control_of(leader)->host_arrivals, 1) + 1;
    if (on_host != finalizes * (uint64_t)pash_job.local_count)
        return;
    const uint64_t hosts =
        pash_fetch_word(0, PASH_CONTROL_WORD(job_arrivals), PASH_AMO_ADD, 1, 0) + 1;
    if (hosts != finalizes * (uint64_t)pash_job.hosts)
        return;
    for (int host = 0; host < pash_job.hosts; host++)
        pash_notify(pash_contexts.of_library, pash_job.host_leaders[host],
                    PASH_CONTROL_WORD(released), PASH_AMO_SET, finalizes);
}

void pash_leave(bool exiting)
{
    const int leader = pash_job.local_pes[0];
    const _Atomic uint64_t *released = &pash_control_of(leader)->released;

    pash_quiet_all();
    pash_quiet(pash_contexts.of_library, PASH_EVERY_PE);
    pash_own_control()->departure = exiting ? EXITED : finalizes;
    arrive(leader);

    struct pash_waiter waiter = PASH_WAITER(PASH_NO_PEER, NULL);
    while (*released < finalizes)
        pash_wait_step(&waiter);
    pash_wait_end(&waiter);
    finalizes++;
}

void pash_leave_network(void)
{
    pash_quiet(pash_contexts.of_library, PASH_EVERY_PE);
    /* Through the launcher, since the last message over the network would need an answer too. */
    if (pash_job.hosts > 1)
        pash_pmi_fence();
}

void pash_leave_for_good(void)
{
    pash_own_control()->departure = EXITED;
}

const char *pash_how_peer_left(int pe)
{
    const uint64_t departure =
        pash_fetch_word(pe, PASH_CONTROL_WORD(departure), PASH_AMO_READ, 0, 0);
    if (departure == EXITED)
        return "has exited";
    return departure == finalizes ? "is in shmem_finalize" : NULL;
}
