#include "diag/races/races.h"

#include "core/job/job.h"
#include "diag/events.h"
#include "diag/races/log.h"
#include "diag/races/record/calls.h"
#include "diag/races/record/threads.h"
#include "diag/races/replay/merge.h"
#include "diag/races/replay/report.h"
#include "util/settings.h"

#include <stdio.h>
#include <unistd.h>

/* As the sanitizers' own. */
enum { STATUS_RACES = 66 };

static void start(void)
{
    pash_log_start();
    if (pash_job.pe == 0)
        pash_merge_start();
    pash_race_threads_start();
}

static void init(void)
{
    if (pash_job.pe == 0)
        pash_merge_resume();
    pash_race_threads_record(true);
}

static void finalize(void)
{
    pash_race_threads_record(false);
    if (pash_job.pe == 0)
        pash_merge_drain();
}

static void end(int status)
{
    if (pash_job.pe != 0)
        return;
    pash_merge_stop();
    if (pash_race_report_count() == 0 || status != 0)
        return;
    (void)fflush(NULL);
    _exit(STATUS_RACES);
}

void pash_races_listen(void)
{
    /* Only messages carry the causal clock. */
    pash_settings.ofi_atomics = PASH_ATOMICS_CPU;
    PASH_LISTEN(start, start);
    PASH_LISTEN(init, init);
    PASH_LISTEN(finalize, finalize);
    PASH_LISTEN(end, end);
    pash_race_calls_listen();
}
