/* The first caller to claim a word on PE 0 orders each host's leader, which orders its neighbours
 * and reports back when they have flushed. Only then may a non-zero status reach the launcher,
 * which kills whatever is left. */
#include "core/global_exit.h"

#include "core/control.h"
#include "core/job.h"
#include "core/rma.h"
#include "core/service.h"
#include "core/wait.h"
#include "pmi/pmi.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/thread.h"

#include <stdio.h>
#include <unistd.h>

/* A PE that is stopped, or stuck in a write, must not keep the job alive. */
#define PATIENCE (2 * PASH_SECOND)

/* Nor must an exit handler that waits for a thread that waits for the others. */
#define HANDLERS_PATIENCE (30 * PASH_SECOND)

static atomic_bool begun;
static atomic_bool others_flushed;
static pthread_t caller;
static int exit_status;
static _Atomic uint64_t give_up_at; /* 0: never. Setting it publishes exit_status. */

/* Unlike fflush(NULL), fcloseall does not wait for a thread that is blocked reading a stream. The
 * lock is kept, so that nothing is half printed. */
static void flush_streams(void)
{
    flockfile(stdout);
    (void)fflush(stdout);
    (void)fcloseall();
}

static bool neighbours_have_flushed(void)
{
    for (int i = 0; i < pash_job.local_count; i++)
        if (!pash_control_of(pash_job.local_pes[i])->flushed)
            return false;
    return true;
}

static void order_neighbours(uint64_t order)
{
    for (int i = 1; i < pash_job.local_count; i++) {
        pash_control_of(pash_job.local_pes[i])->exit_order = order;
        pash_service_wake(pash_job.local_pes[i]);
    }
}

/* Returns whether the leader's part is over. */
static bool report_host(int origin)
{
    static struct pash_completion delivered;
    static uint64_t reported_at;

    if (!reported_at) {
        if (!neighbours_have_flushed())
            return false;
        reported_at = pash_now();
        pash_notify(pash_internal_ctx, origin, PASH_CONTROL_WORD(flushed_hosts), PASH_AMO_ADD, 1);
        pash_quiet_start(pash_internal_ctx, origin, &delivered);
    }
    /* The origin may exit before it acknowledges. */
    return pash_completion_done(&delivered) || pash_now() - reported_at > PATIENCE / 10;
}

static bool obey(void)
{
    static bool told;
    struct pash_control *control = pash_own_control();
    const uint64_t order = control->exit_order;
    const uint64_t deadline = give_up_at;

    if (deadline && pash_now() > deadline) {
        if (others_flushed && ftrylockfile(stdout) == 0)
            flush_streams();
        pash_pmi_abort(exit_status);
        _exit(exit_status);
    }
    if (!order)
        return false;

    const int origin = (int)(order - 1);
    if (!told) {
        told = true;
        pash_messages_mute();
        if (pash_job.local_rank == 0)
            order_neighbours(order);
        if (origin != pash_job.pe)
            flush_streams();
        control->flushed = true;
    }
    if (pash_job.local_rank == 0 && !report_host(origin))
        return true;
    if (origin == pash_job.pe)
        return false;
    pash_pmi_finalize();
    _exit(0);
}

void pash_global_exit_start(void)
{
    pash_service_add(obey);
}

void pash_global_exit(int status)
{
    static atomic_bool claimed;
    const uint64_t order = (uint64_t)pash_job.pe + 1;

    if (atomic_exchange(&claimed, true))
        pash_thread_park();
    caller = pthread_self();
    exit_status = status;
    begun = true;
    give_up_at = pash_now() + PATIENCE;
    pash_messages_mute();
    (void)fflush(stdout);

    if (pash_fetch_word(0, PASH_CONTROL_WORD(exit_claim), PASH_AMO_COMPARE_SWAP, order, 0) != 0)
        pash_thread_park();
    for (int host = 0; host < pash_job.hosts; host++)
        if (host != pash_job.host)
            pash_notify(pash_internal_ctx, pash_job.host_leaders[host],
                        PASH_CONTROL_WORD(exit_order), PASH_AMO_SET, order);
    pash_control_of(pash_job.local_pes[0])->exit_order = order;
    pash_service_wake(pash_job.local_pes[0]);
    /* Now, in case we never get as far as exit. */
    (void)fflush(NULL);

    struct pash_waiter waiter = PASH_WAITER(PASH_NO_PEER, NULL);
    while (pash_own_control()->flushed_hosts < (uint64_t)pash_job.hosts)
        pash_wait_step(&waiter);
    pash_wait_end(&waiter);
    give_up_at = pash_now() + HANDLERS_PATIENCE;
    others_flushed = true;
}

bool pash_global_exit_begun(void)
{
    return begun;
}

bool pash_global_exit_is_mine(void)
{
    return begun && pthread_equal(caller, pthread_self());
}

void pash_global_exit_stand_by(void)
{
    while (!others_flushed)
        pash_sleep(PASH_MILLISECOND);
    /* The caller's exit handlers may be waiting for this thread. */
    pash_sleep(PATIENCE / 4);
    pash_global_exit_finish();
}

void pash_global_exit_finish(void)
{
    flush_streams();
    pash_pmi_finalize();
    _exit(exit_status);
}
