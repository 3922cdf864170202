/* A deadlock is several surveys in a row in which every PE is at the same standstill. When the
 * first has ended, nothing is in flight and nobody has sent anything since answering; by the third,
 * every waiter has looked again in vain. */
#include "diag/stall.h"

#include "core/job/job.h"
#include "core/ops/failure.h"
#include "core/ops/global_exit.h"
#include "core/progress/service.h"
#include "diag/standstill.h"
#include "diag/survey.h"
#include "pmi/pmi.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/hash.h"
#include "util/settings.h"
#include "util/streams.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { SURVEYS_FOR_DEADLOCK = 4, STATUS_TIMED_OUT = 124 };
#define SURVEY_INTERVAL (400 * PASH_MILLISECOND)

/* In rising order of urgency. */
enum errand { NONE, LOOK_FOR_DEADLOCK, REPORT, REPORT_DEADLOCK, REPORT_TIMEOUT };

static atomic_bool report_wanted;
static atomic_bool timed_out;
static atomic_bool is_open;
static atomic_bool open_changed;
/* These and the suspicion are the service thread's. */
static enum errand errand;
static uint64_t began;

static struct {
    uint64_t next_survey;
    uint64_t mark; /* of the whole job's standstill */
    int surveys;
} suspicion;

static void on_request(bool is_timeout)
{
    atomic_store(is_timeout ? &timed_out : &report_wanted, true);
    pash_service_wake(pash_job.pe);
}

static enum errand next_errand(void)
{
    const uint64_t now = pash_now();
    if (timed_out ||
        (pash_settings.timeout > 0 && (double)(now - began) > pash_settings.timeout * 1e9))
        return REPORT_TIMEOUT;
    if (suspicion.surveys >= SURVEYS_FOR_DEADLOCK)
        return REPORT_DEADLOCK;
    if (errand < REPORT && atomic_exchange(&report_wanted, false))
        return REPORT;
    if (!pash_settings.check || !is_open || errand != NONE || now < suspicion.next_survey)
        return NONE;
    suspicion.next_survey = now + SURVEY_INTERVAL;
    return pash_somebody_waits() ? LOOK_FOR_DEADLOCK : NONE;
}

static void weigh_survey(void)
{
    uint64_t mark = 0;
    for (int pe = 0; pe < pash_job.npes; pe++) {
        const struct pash_status *status = pash_survey_status(pe);
        if (!status || !status->standstill) {
            suspicion.surveys = 0;
            return;
        }
        mark = pash_scramble(mark + status->standstill);
    }
    suspicion.surveys = mark == suspicion.mark ? suspicion.surveys + 1 : 1;
    suspicion.mark = mark;
}

static bool all_in_collectives(void)
{
    for (int pe = 0; pe < pash_job.npes; pe++) {
        const struct pash_status *status = pash_survey_status(pe);
        if (!status || !status->threads[0].in_collective)
            return false;
    }
    return true;
}

static void print_places(const char *occasion)
{
    pash_report("%safter %.1f s, the PEs are here:", occasion, (double)(pash_now() - began) / 1e9);
    if (is_open)
        pash_stall_print();
    else
        pash_report("  every PE: in or after shmem_finalize");
}

static void conclude(void)
{
    if (errand == LOOK_FOR_DEADLOCK) {
        if (is_open)
            weigh_survey();
    } else if (errand == REPORT) {
        print_places("");
    } else if (errand == REPORT_DEADLOCK) {
        print_places("deadlock: ");
        pash_fatal("deadlock: every PE waits, and nothing is in flight; %s",
                   all_in_collectives()
                       ? "the PEs are in collectives on different teams, active sets or pSyncs, "
                         "so call them in the same order with the same ones"
                       : "find the update or call that one of the waits above lacks");
    } else {
        print_places("timeout: ");
        pash_report("error: the job ran past its timeout; if it is only slow, raise --timeout or "
                    "SHMEM_TIMEOUT");
        pash_messages_mute();
        pash_flush_stdout();
        pash_failure_end_job(STATUS_TIMED_OUT);
        _exit(STATUS_TIMED_OUT);
    }
    errand = NONE;
}

static void coordinate(void)
{
    static const enum pash_question questions[] = {[LOOK_FOR_DEADLOCK] = PASH_ASK_STANDSTILL,
                                                   [REPORT] = PASH_ASK_PLACE,
                                                   [REPORT_DEADLOCK] = PASH_ASK_LAST_WORDS,
                                                   [REPORT_TIMEOUT] = PASH_ASK_LAST_WORDS};
    if (atomic_exchange(&open_changed, false)) {
        suspicion.surveys = 0;
        if (errand == LOOK_FOR_DEADLOCK || errand == REPORT_DEADLOCK)
            errand = NONE;
    }
    const enum errand next = next_errand();
    if (next > errand) {
        errand = next;
        pash_survey_ask(questions[errand]);
    }
    if (errand != NONE && (!is_open || pash_survey_advance()))
        conclude();
}

static bool attend(void)
{
    pash_survey_answer();
    if (pash_job.pe == 0 && !pash_global_exit_begun())
        coordinate();
    return false;
}

void pash_stall_set_open(bool open)
{
    open_changed = true;
    is_open = open;
}

void pash_stall_start(void)
{
    began = pash_now();
    is_open = true;
    pash_survey_start();
    pash_service_add(attend);
    if (pash_job.pe == 0)
        pash_pmi_on_report(on_request);
}
