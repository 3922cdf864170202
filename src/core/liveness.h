/* Noticing that another host has gone. */
#ifndef PASH_CORE_LIVENESS_H
#define PASH_CORE_LIVENESS_H

#include <stdbool.h>

/* Gives the service thread the duty of sending heartbeats. */
void pash_liveness_start(void);

/* The transport's peer_lost. */
void pash_liveness_lost(int pe, bool silent, const char *reason);

/* Ends the job if a peer was lost, and the launcher has not ended it for a better reason. */
void pash_liveness_check(void);

#endif
