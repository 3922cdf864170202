/* --check: finds overruns, mismatched collectives and other misuse that is costly to see. */
#ifndef PASH_DIAG_CHECK_CHECK_H
#define PASH_DIAG_CHECK_CHECK_H

void pash_check_listen(void);

#endif
