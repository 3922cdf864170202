/* The signals that oshrun answers. */
#ifndef PASH_OSHRUN_SIGNALS_H
#define PASH_OSHRUN_SIGNALS_H

#include <stdbool.h>

enum pash_signal_meaning {
    PASH_SIGNAL_NONE,
    PASH_SIGNAL_CHILD,
    PASH_SIGNAL_END,     /* INT, TERM, HUP, QUIT: pass it on, and end the job */
    PASH_SIGNAL_PASS_ON, /* USR1, USR2 */
    PASH_SIGNAL_SUSPEND, /* TSTP */
    PASH_SIGNAL_REPORT   /* ALRM, and URG, which is safe to send to a whole Slurm step */
};

struct pash_signal {
    enum pash_signal_meaning meaning;
    int number;
    bool from_terminal; /* so all of oshrun's process group has it already */
};

/* Blocks them, and returns a descriptor to read them from. Call it before threads exist. */
int pash_signals_open(void);

/* Does not wait. */
struct pash_signal pash_signals_next(int descriptor);

/* In a child: undoes pash_signals_open. */
void pash_signals_restore(void);

/* "signal 9 (SIGKILL, Killed)"; valid until the next call. */
const char *pash_signal_text(int number);

#endif
