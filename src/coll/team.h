/* Teams. */
#ifndef PASH_COLL_TEAM_H
#define PASH_COLL_TEAM_H

#include <stddef.h>
#include <stdint.h>

struct pash_team;

/* Makes the predefined teams, with no communication. Called once a process, before any other use of
 * scratch memory; they last across finalize and init. */
void pash_teams_start(void);
/* At the last finalize, when no PE communicates any more: frees the teams that the user left, and
 * returns how many there were. */
size_t pash_teams_clear(void);
/* Prints counters with pash_note, for SHMEM_STATS. */
void pash_teams_report(void);

struct pash_team *pash_team_world(void);

/* Returns once every member has called it. Does not quiet. */
void pash_team_sync(struct pash_team *team);

/* A sync that also replaces each of up to 6 values by its maximum over the team. */
void pash_team_agree(struct pash_team *team, uint64_t *values, size_t count);

#endif
