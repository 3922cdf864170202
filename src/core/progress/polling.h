/* Network progress: by a PE that waits, and otherwise by a thread. */
#ifndef PASH_CORE_PROGRESS_POLLING_H
#define PASH_CORE_PROGRESS_POLLING_H

#include "transports/transport.h"
#include "util/compiler.h"

/* Start and stop the thread. The transport is connected meanwhile. */
void pash_progress_start(void);
void pash_progress_stop(void);

/* One poll by a thread that waits, during which the progress thread stands aside. Returns whether
 * anything happened. */
bool pash_progress(void);

/* Sleeps for at most `duration` ns, without leaving peers unserved meanwhile. */
void pash_progress_sleep(uint64_t duration);

#endif
