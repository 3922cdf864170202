/* A backtrace when a PE crashes. */
#ifndef PASH_DIAG_CRASH_CRASH_H
#define PASH_DIAG_CRASH_CRASH_H

/* Takes only the signals that nobody has taken; the process still dies of them. */
void pash_crash_start(void);

#endif
