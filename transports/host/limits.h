/* The process's limits that a network runs into. */
#ifndef PASH_TRANSPORTS_HOST_LIMITS_H
#define PASH_TRANSPORTS_HOST_LIMITS_H

#include "util/compiler.h"

/* The bytes that this process may lock or pin, or SIZE_MAX. */
size_t pash_lockable(void);
/* The cap on message buffers that are pinned: the user's, or else what suits the job's lowest
 * limit. */
size_t pash_pinned_message_memory(size_t least_lockable);

void pash_make_room_for_sockets(int npes);

#endif
