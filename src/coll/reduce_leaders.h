/* The `leaders` algorithms of the reductions that do not give everybody the same result. */
#ifndef PASH_COLL_REDUCE_LEADERS_H
#define PASH_COLL_REDUCE_LEADERS_H

#include "coll/task.h"

pash_step pash_reduce_root_by_leaders, pash_reduce_scatter_by_leaders;
/* Only for a group in which each host's ranks are consecutive. */
pash_step pash_scan_by_leaders;

#endif
