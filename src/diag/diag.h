/* Where the API layer calls the costly checks and the profile. All of it but start and stop sits
 * behind pash_diag_on, which also switches the inlined paths off. */
#ifndef PASH_DIAG_DIAG_H
#define PASH_DIAG_DIAG_H

#include "core/context.h"
#include "util/compiler.h"

#include <stdbool.h>

extern PASH_HIDDEN bool pash_diag_on;

/* Once a process, on every PE, after the predefined teams exist and before any communication. */
void pash_diag_start(void);
/* At each last finalize, once every PE has come to it and while all still serve gets. */
void pash_diag_finish(void);

/* Around each routine; pash_thread has its name and call site. */
void pash_diag_enter(void);
void pash_diag_leave(void);

#endif
