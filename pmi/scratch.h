/* The temporary directories of launchers and their clients. */
#ifndef PASH_PMI_SCRATCH_H
#define PASH_PMI_SCRATCH_H

/* TMPDIR, or /tmp. */
const char *pash_scratch_base(void);

/* Removes a directory with all in it, if it exists and is this user's. Follows no link. */
void pash_scratch_remove(const char *directory);

#endif
