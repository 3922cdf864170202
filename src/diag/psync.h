/* Whether a pSync is initialized, and free. */
#ifndef PASH_DIAG_PSYNC_H
#define PASH_DIAG_PSYNC_H

#include "transports/operation.h"
#include "util/pe_set.h"

/* On every PE or none. */
void pash_psync_start(void);

/* Checks a pSync, and returns the one that the collective is to use in its place. */
struct pash_address pash_psync_take(const struct pash_pe_set *members, struct pash_address psync);
/* As the thread's collective starts, whether or not it has a pSync. */
void pash_psync_note_call(bool is_barrier);
/* As the routine that took one returns. */
void pash_psync_give_back(void);

#endif
