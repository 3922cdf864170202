/* Noticing that another host has gone. */
#ifndef PASH_CORE_PROGRESS_LIVENESS_H
#define PASH_CORE_PROGRESS_LIVENESS_H

#include "transports/transport.h"

/* Gives the service thread the duty of sending heartbeats, on a channel that finalize flushes. */
void pash_liveness_start(struct pash_channel *channel);

/* The transport's peer_lost. */
void pash_liveness_lost(int pe, bool silent, const char *reason);

/* Ends the job if a peer was lost, and the launcher has not ended it for a better reason. */
void pash_liveness_check(void);

#endif
