/* The races that the user knows of: SHMEM_RACES_SUPPRESS names a file with a pattern on each line.
 */
#ifndef PASH_DIAG_RACES_REPLAY_SUPPRESSIONS_H
#define PASH_DIAG_RACES_REPLAY_SUPPRESSIONS_H

#include <stdbool.h>

/* Ends the job if the file cannot be read. */
void pash_suppressions_load(void);
/* For a position, a file, a function or a variable, which may be "". */
bool pash_is_suppressed(const char *name);

#endif
