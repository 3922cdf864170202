/* Whether the members of a collective all make the same call. */
#ifndef PASH_DIAG_CHECK_MATCHING_H
#define PASH_DIAG_CHECK_MATCHING_H

#include "coll/task.h"

void pash_matching_start(void);

/* Has the task begin with the comparison. It takes the task's `guard`. */
void pash_matching_guard(struct pash_task *task);

#endif
