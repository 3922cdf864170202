/* libpmix leaks, on the caller's thread and on its own. That must not fail a user's program that
 * was built with LeakSanitizer. */
#ifndef PASH_PMI_LEAKS_H
#define PASH_PMI_LEAKS_H

/* Evaluates `call`, an int. What any thread allocates meanwhile is never reported. */
#define PASH_EXCUSED(call) (pash_excuse_begin(), pash_excuse_end(call))

void pash_excuse_begin(void);
/* Returns `result`. */
int pash_excuse_end(int result);

#endif
