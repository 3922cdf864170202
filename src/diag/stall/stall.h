/* Saying where every PE is: on request, at the timeout, and in a deadlock. */
#ifndef PASH_DIAG_STALL_STALL_H
#define PASH_DIAG_STALL_STALL_H

#include <stdbool.h>

void pash_stall_listen(bool finds_deadlocks);

#endif
