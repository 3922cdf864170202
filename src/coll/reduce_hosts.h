/* Step functions on the `inner` frame, for the leaders of hosts or the owners of a stripe. They
 * replace each one's dest by the reduction of all of them. */
#ifndef PASH_COLL_REDUCE_HOSTS_H
#define PASH_COLL_REDUCE_HOSTS_H

#include "coll/task.h"

bool pash_reduce_by_doubling(struct pash_task *task);
bool pash_reduce_by_ring(struct pash_task *task);

#endif
