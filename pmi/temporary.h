/* The temporary directories of launchers and their clients. */
#ifndef PASH_PMI_TEMPORARY_H
#define PASH_PMI_TEMPORARY_H

/* TMPDIR, or /tmp. */
const char *pash_temporary_base(void);

/* Removes a directory with all in it, if it exists and is this user's. Follows no link. */
void pash_temporary_remove(const char *directory);

#endif
