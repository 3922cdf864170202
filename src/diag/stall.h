/* Saying where every PE is: on request, at the timeout, and in a deadlock. */
#ifndef PASH_DIAG_STALL_H
#define PASH_DIAG_STALL_H

#include <stdbool.h>

/* Gives the service thread the duty. */
void pash_stall_start(void);

/* Whether the other PEs may be asked. Once it is false, no question is still being posted. */
void pash_stall_set_open(bool open);

/* Prints the last survey, a line for each place. */
void pash_stall_print(void);

#endif
