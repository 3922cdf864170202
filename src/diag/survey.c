#include "diag/survey.h"

#include "core/job/job.h"
#include "core/ops/route.h"
#include "core/progress/polling.h"
#include "core/progress/service.h"
#include "core/progress/wait.h"
#include "diag/board.h"
#include "diag/callers.h"
#include "diag/diag.h"
#include "diag/globals.h"
#include "diag/standstill.h"
#include "util/clock.h"
#include "util/error.h"

#include <stdio.h>

/* A timed-out job has two seconds to say where it was. */
#define TIME_TO_ANSWER (1200 * PASH_MILLISECOND)
/* For heartbeats and acknowledgements to pass. */
#define TIME_TO_SETTLE (300 * PASH_MILLISECOND)

enum stage { UNASKED, ASKED, FETCHING, ANSWERED };

struct respondent {
    enum stage stage;
    struct pash_completion completion; /* may outlast its survey */
    uint64_t answer;
    struct pash_status status;
};

static struct respondent *respondents;
static uint64_t asked; /* a serial number times PASH_QUESTIONS, plus the question */
static uint64_t deadline;

static void explain(const struct pash_long_wait *wait, char *text, size_t size)
{
    struct pash_address address;
    char word[48] = "";
    char peer[32] = "";

    if (wait->peer != PASH_NO_PEER)
        (void)snprintf(peer, sizeof peer, "PE %d", wait->peer);
    if (wait->word)
        (void)pash_name_address(wait->word, word, sizeof word);

    if (wait->condition[0])
        (void)snprintf(text, size, "for %s %s", word, wait->condition);
    else if (wait->group[0])
        (void)snprintf(text, size, "%s%s%son %s", peer[0] ? "for " : "", peer, peer[0] ? " " : "",
                       wait->group);
    else if (wait->word && pash_resolve(wait->word, 1, &address))
        (void)snprintf(text, size, "for %s%s%s", peer, peer[0] ? " to update " : "", word);
    else if (peer[0])
        (void)snprintf(text, size, "for %s", peer);
}

/* The thread writes these with plain stores, which is all that the inlined paths can afford. Either
 * pointer is valid whenever it is read. */
static __attribute__((no_sanitize("thread"), noinline)) void
glimpse(const volatile struct pash_thread *thread, struct pash_thread *call)
{
    call->routine = thread->routine;
    call->site = thread->site;
}

static void describe_threads(struct pash_status *status)
{
    struct pash_long_wait waits[PASH_MOST_THREADS_SHOWN];
    size_t count = 0;

    for (const struct pash_caller *caller = pash_callers_lock();
         caller && count < PASH_COUNT(waits); caller = caller->next) {
        if (!caller->thread)
            continue;
        waits[count] = caller->wait;
        if (!caller->wait.waiter)
            glimpse(caller->thread, &waits[count].call);
        count++;
    }
    pash_callers_unlock();

    status->thread_count = count;
    for (size_t i = 0; i < count; i++) {
        struct pash_whereabouts *where = &status->threads[i];
        const struct pash_long_wait *wait = &waits[i];
        *where = (struct pash_whereabouts){.waits = wait->waiter,
                                           .in_collective = wait->waiter && wait->group[0]};
        (void)snprintf(where->routine, sizeof where->routine, "%s",
                       wait->call.routine ? wait->call.routine : "shmem_init");
        /* The inlined paths leave an earlier call's site. */
        pash_place_of_call(where->waits || pash_diag_on ? wait->call.site : NULL, &where->place);
        if (where->waits)
            explain(wait, where->detail, sizeof where->detail);
    }
}

/* False if it is too early to tell. */
static bool judge_standstill(uint64_t question, uint64_t *standstill)
{
    static uint64_t judged;
    static uint64_t settled_by;

    if (judged != question)
        settled_by = pash_now() + TIME_TO_SETTLE;
    judged = question;
    *standstill = 0;
    if (!pash_somebody_waits())
        return true;
    /* Whatever is sent after this look comes from a thread or collective that has stirred. */
    const uint64_t activity = pash_activity();
    if (pash_job.transport && !pash_job.transport->idle())
        return pash_now() > settled_by;
    const uint64_t mark = pash_standstill();
    *standstill = pash_activity() == activity ? mark : 0;
    return true;
}

void pash_survey_answer(void)
{
    struct pash_board *board = pash_own_board();
    const uint64_t question = board->question;

    if (question == board->answer)
        return;
    if (question % PASH_QUESTIONS != PASH_ASK_STANDSTILL)
        describe_threads(&board->status);
    else if (!judge_standstill(question, &board->status.standstill))
        return;
    if (question % PASH_QUESTIONS == PASH_ASK_LAST_WORDS && ftrylockfile(stdout) == 0) {
        (void)fflush(stdout);
        funlockfile(stdout);
    }
    /* Pairs with the atomic read that PE 0 makes before it gets the status. */
    board->answer = question;
}

void pash_survey_start(void)
{
    if (pash_job.pe == 0)
        respondents = pash_calloc((size_t)pash_job.npes, sizeof *respondents);
}

void pash_survey_ask(enum pash_question question)
{
    asked = (asked / PASH_QUESTIONS + 1) * PASH_QUESTIONS + question;
    deadline = pash_now() + TIME_TO_ANSWER;
    for (int pe = 0; pe < pash_job.npes; pe++)
        respondents[pe].stage = UNASKED;
    pash_own_board()->question = asked;
    pash_survey_answer();
}

static bool try_post(struct pash_op *op)
{
    return pash_apply_on_host(op) ||
           pash_job.transport->post(pash_contexts.of_library->channel, op);
}

/* Returns whether another step may follow at once. */
static bool step(int pe, struct respondent *respondent)
{
    struct pash_op op = {.kind = PASH_OP_ATOMIC,
                         .flags = PASH_OP_CPU_ATOMIC,
                         .pe = pe,
                         .bytes = sizeof asked,
                         .completion = &respondent->completion};

    if (respondent->stage == ANSWERED || !pash_completion_done(&respondent->completion))
        return false;
    if (respondent->stage == UNASKED) {
        op.amo = PASH_AMO_SET;
        op.remote = PASH_BOARD_FIELD(question);
        op.operand = asked;
        if (!try_post(&op))
            return false;
        if (pash_is_neighbour(pe))
            pash_service_wake(pe);
        respondent->stage = ASKED;
        return false;
    }
    if (respondent->stage == FETCHING) {
        respondent->stage = ANSWERED;
        return false;
    }
    if (respondent->answer != asked) {
        op.amo = PASH_AMO_READ;
        op.remote = PASH_BOARD_FIELD(answer);
        op.local = &respondent->answer;
        return try_post(&op) && pash_is_neighbour(pe) && respondent->answer == asked;
    }
    op.kind = PASH_OP_GET;
    op.flags = 0;
    op.remote = PASH_BOARD_FIELD(status);
    op.local = &respondent->status;
    op.bytes = asked % PASH_QUESTIONS == PASH_ASK_STANDSTILL ? sizeof respondent->status.standstill
                                                             : sizeof respondent->status;
    if (try_post(&op))
        respondent->stage = FETCHING;
    return respondent->stage == FETCHING;
}

bool pash_survey_advance(void)
{
    bool complete = true;
    /* PE 0 answers before it asks, or it would never have nothing in flight. */
    if (pash_own_board()->answer != asked)
        return false;
    for (int pe = 0; pe < pash_job.npes; pe++) {
        while (step(pe, &respondents[pe]))
            continue;
        complete = complete && respondents[pe].stage == ANSWERED;
    }
    return complete || pash_now() > deadline;
}

const struct pash_status *pash_survey_status(int pe)
{
    return respondents[pe].stage == ANSWERED ? &respondents[pe].status : NULL;
}
