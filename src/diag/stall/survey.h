/* PE 0 asks every PE where it is. All of it runs on the service threads and never waits, so a PE
 * that is stopped or cut off only goes unanswered. */
#ifndef PASH_DIAG_STALL_SURVEY_H
#define PASH_DIAG_STALL_SURVEY_H

#include "diag/stall/waits.h"

struct pash_status {
    uint64_t stuck_mark; /* see pash_stuck_mark; also 0 with anything in flight */
    /* Not for PASH_ASK_IF_STUCK. */
    uint64_t thread_count;
    struct pash_whereabouts threads[PASH_MOST_THREADS_SHOWN];
};

/* In rising order of urgency. The last two end the job, so the PEs also flush stdout. */
enum pash_question {
    PASH_ASK_NOTHING,
    PASH_ASK_IF_STUCK,
    PASH_ASK_PLACE,
    PASH_ASK_PLACE_IN_DEADLOCK,
    PASH_ASK_PLACE_AT_TIMEOUT,
    PASH_QUESTIONS
};

void pash_survey_start(void);

/* Every PE's part. */
void pash_survey_answer(void);

/* PE 0's part. A new survey abandons the last; advancing returns whether it is over. */
void pash_survey_ask(enum pash_question question);
bool pash_survey_advance(void);
/* NULL if that PE did not answer. */
const struct pash_status *pash_survey_status(int pe);

#endif
