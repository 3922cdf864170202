/* Advice, given only where the counts leave little doubt. */
#ifndef PASH_DIAG_PROFILE_ADVICE_H
#define PASH_DIAG_PROFILE_ADVICE_H

#include "diag/profile/results.h"

void pash_profile_advise(struct pash_profile *profile);

#endif
