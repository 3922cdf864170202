/* PE 0 asks every PE where it is. All of it runs on the service threads and never waits, so a PE
 * that is stopped or cut off only goes unanswered. */
#ifndef PASH_DIAG_SURVEY_H
#define PASH_DIAG_SURVEY_H

#include "diag/source.h"

enum { PASH_MOST_THREADS_SHOWN = 4 };

struct pash_whereabouts {
    bool waits;
    bool in_collective; /* known only under the checks */
    char routine[62];
    char detail[192]; /* what it waits for */
    struct pash_place place;
};

struct pash_status {
    uint64_t standstill; /* see pash_standstill; also 0 with anything in flight */
    /* Not for PASH_ASK_STANDSTILL. */
    uint64_t thread_count;
    struct pash_whereabouts threads[PASH_MOST_THREADS_SHOWN];
};

enum pash_question {
    PASH_ASK_STANDSTILL,
    PASH_ASK_PLACE,
    PASH_ASK_LAST_WORDS, /* the place, and to flush stdout, since the job is about to end */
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
