/* Where blocks, teams and contexts were made, and which are left at the end. */
#ifndef PASH_DIAG_CHECK_OBJECTS_H
#define PASH_DIAG_CHECK_OBJECTS_H

#include "diag/events.h"

void pash_objects_start(void);
void pash_object_note(enum pash_object kind, uintptr_t key);

/* The call that last did that, or NULL. */
const void *pash_object_site(enum pash_object kind, uintptr_t key);

/* The call that freed the latest of the remembered blocks that held this offset, or NULL. */
const void *pash_freed_site(size_t offset);

/* At each last finalize. */
void pash_objects_report_left(void);

#endif
