/* Whether the members of a collective all make the same call. */
#ifndef PASH_DIAG_MATCHING_H
#define PASH_DIAG_MATCHING_H

/* On every PE or none, before any collective. */
void pash_matching_start(void);

#endif
