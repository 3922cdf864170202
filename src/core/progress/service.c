#include "core/progress/service.h"

#include "core/job/job.h"
#include "core/memory/control.h"
#include "util/error.h"
#include "util/futex.h"
#include "util/helper_thread.h"

#define BUSY_TICK (200 * PASH_MICROSECOND)
#define ALERT_TICK PASH_MILLISECOND
#define IDLE_TICK (50 * PASH_MILLISECOND)
/* After a nudge the thread stays alert for this long, so that further ones need no system call. */
#define ALERT_TIME (20 * PASH_MILLISECOND)

static bool (*_Atomic duties[16])(void);
static atomic_size_t duty_count;
static pthread_t thread;
static atomic_bool stopping;
/* Sequentially consistent: either the thread sees the nudge, or the nudger sees it doze. */
static atomic_bool nudged;
static atomic_bool dozing;

void pash_service_add(bool (*duty)(void))
{
    const size_t index = atomic_fetch_add(&duty_count, 1);
    if (index >= PASH_COUNT(duties))
        pash_fatal("internal error: the service thread has too many duties");
    duties[index] = duty;
}

void pash_service_wake(int pe)
{
    _Atomic uint32_t *doorbell = &pash_control_of(pe)->doorbell;
    atomic_fetch_add(doorbell, 1);
    pash_futex_wake(doorbell);
}

void pash_service_nudge(void)
{
    if (atomic_load(&nudged))
        return;
    atomic_store(&nudged, true);
    if (atomic_load(&dozing))
        pash_service_wake(pash_job.pe);
}

static bool run_duties(void)
{
    bool busy = false;
    for (size_t i = 0; i < PASH_COUNT(duties); i++) {
        bool (*duty)(void) = duties[i];
        busy |= duty && duty();
    }
    return busy;
}

static void *serve(void *unused)
{
    _Atomic uint32_t *doorbell = &pash_own_control()->doorbell;
    uint64_t alert_until = 0;

    for (uint32_t seen = *doorbell; !stopping; seen = *doorbell) {
        if (atomic_exchange(&nudged, false))
            alert_until = pash_now() + ALERT_TIME;
        const bool busy = run_duties();
        const bool alert = busy || pash_now() < alert_until;
        dozing = !alert;
        if (alert)
            pash_futex_wait(doorbell, seen, busy ? BUSY_TICK : ALERT_TICK);
        else if (!nudged)
            pash_futex_wait(doorbell, seen, IDLE_TICK);
        dozing = false;
    }
    return unused;
}

void pash_service_start(void)
{
    thread = pash_thread_start(PASH_HELPER_PREFIX "service", serve, NULL);
}

void pash_service_stop(void)
{
    stopping = true;
    pash_service_wake(pash_job.pe);
    (void)pthread_join(thread, NULL);
}
