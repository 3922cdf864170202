/* Team handles. */
#ifndef PASH_API_TEAMS_H
#define PASH_API_TEAMS_H

#include "api/entry.h"
#include "coll/team.h"

_Noreturn void pash_fail_team(shmem_team_t handle) __attribute__((cold));

/* Ends the job unless the handle is that of a live team. */
static inline struct pash_team *pash_checked_team(shmem_team_t handle)
{
    struct pash_team *team = pash_team_of((uintptr_t)handle);
    if (PASH_UNLIKELY(!team))
        pash_fail_team(handle);
    return team;
}

#endif
