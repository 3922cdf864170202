/* Where the API layer calls the costly checks and the profile. All of it but start and stop sits
 * behind pash_diag_on, which also switches the inlined paths off. */
#ifndef PASH_DIAG_DIAG_H
#define PASH_DIAG_DIAG_H

#include "core/context.h"
#include "util/compiler.h"

#include <stdbool.h>

extern PASH_HIDDEN bool pash_diag_on;

/* Around each routine; pash_thread has its name and call site. */
void pash_diag_enter(void);
void pash_diag_leave(void);

#endif
