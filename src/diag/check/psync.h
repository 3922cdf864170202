/* Whether a pSync is initialized, and free. */
#ifndef PASH_DIAG_CHECK_PSYNC_H
#define PASH_DIAG_CHECK_PSYNC_H

#include "diag/callers.h"
#include "transports/operation.h"
#include "util/pe_set.h"

/* On every PE or none. */
void pash_psync_start(void);

/* Checks a pSync, and replaces it with its stand-in. */
void pash_psync_take(const struct pash_pe_set *members, struct pash_address *address);
/* As the thread's collective starts, whether or not it has a pSync. */
void pash_psync_note_call(bool is_barrier);
/* As a routine returns, whether or not it took one. */
void pash_psync_give_back(struct pash_caller *caller);

#endif
