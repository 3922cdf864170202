/* Small alltoalls, strided or not, in which only leaders use the network. What one host has for
 * another is a *bundle*. */
#ifndef PASH_COLL_ALLTOALL_HOSTS_H
#define PASH_COLL_ALLTOALL_HOSTS_H

#include "coll/task.h"

/* Bundles reach their hosts in one series of exchanges. */
pash_step pash_alltoall_by_leaders;

/* Each leader lays out its bundles in library memory, and the others get theirs. If any has no
 * room, all go on as above. */
pash_step pash_alltoall_by_bundles;

#endif
