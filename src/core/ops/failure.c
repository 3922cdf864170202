#include "core/ops/failure.h"

#include "core/job/job.h"
#include "core/memory/control.h"
#include "core/ops/route.h"
#include "core/progress/service.h"
#include "pmi/pmi.h"
#include "util/clock.h"
#include "util/streams.h"

/* Nobody answers, since the network may be what has failed. */
#define TIME_TO_FLUSH (200 * PASH_MILLISECOND)

static atomic_bool started;
static atomic_bool failing;

static bool pass_on_warning(void)
{
    static bool has_flushed;

    if (!pash_own_control()->flush_order && atomic_exchange(&failing, false))
        pash_tell_leaders(PASH_CONTROL_WORD(flush_order), 1);
    if (has_flushed || !pash_own_control()->flush_order)
        return false;
    has_flushed = true;
    if (pash_job.local_rank == 0)
        pash_tell_neighbours(PASH_CONTROL_WORD(flush_order), 1);
    pash_flush_streams();
    return false;
}

void pash_failure_start(void)
{
    if (pash_job.npes == 1 || pash_pmi_is_supervised())
        return;
    pash_service_add(pass_on_warning);
    started = true;
}

void pash_failure_warn_others(void)
{
    if (!started)
        return;
    failing = true;
    pash_service_wake(pash_job.pe);
    pash_sleep(TIME_TO_FLUSH);
}

void pash_failure_end_job(int status)
{
    pash_failure_warn_others();
    pash_pmi_abort(status);
}
