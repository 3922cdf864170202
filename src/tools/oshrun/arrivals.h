/* Checks that the launcher started each PE where oshrun placed it. */
#ifndef PASH_OSHRUN_ARRIVALS_H
#define PASH_OSHRUN_ARRIVALS_H

#include "tools/oshrun/placement.h"
#include "tools/oshrun/roster.h"

struct pash_arrivals {
    const struct pash_placement *placement;
    int block;   /* where no host is named, so many PEs in a row share one; or 0 */
    int machine; /* oshrun's own */
    char **seen; /* for each host or block, the name that its first PE gave */
};

/* Tells apart machines that have the same name, as copies of one image do. */
int pash_machine_number(void);

void pash_arrivals_init(struct pash_arrivals *arrivals, const struct pash_placement *placement,
                        int block);
void pash_arrivals_free(struct pash_arrivals *arrivals);

/* Takes a PASH_EVENT_ARRIVED. False if that PE is surely on the wrong host; a name that only ssh
 * knows proves nothing. */
bool pash_arrivals_check(struct pash_arrivals *arrivals, const struct pash_event *event,
                         struct pash_problem *problem);

#endif
