/* An exchange: a leader hands private data to the leader some hosts on, and takes some from the one
 * as many hosts back. Either may be empty.
 *
 * Exchanges come in series. A series has one for each power of two below the number of hosts, in
 * any order but the same on every leader. So it uses the cells of one meeting among the leaders,
 * and like a meeting it ends nowhere until all have begun it. */
#ifndef PASH_COLL_EXCHANGE_H
#define PASH_COLL_EXCHANGE_H

#include "coll/task.h"

/* `shift` is that power of two, or its negative. The two ends must agree on each size. */
void pash_exchange_start(struct pash_task *task, int shift, const char *out, size_t out_bytes,
                         char *in, size_t in_bytes);
/* A step function on the `meeting` frame. */
bool pash_exchanged(struct pash_task *task);

#endif
