/* The order in which the layers below start and stop. */
#ifndef PASH_API_START_H
#define PASH_API_START_H

#include <stdint.h>

/* Meets the other PEs, maps the neighbours, opens the network and starts the helper threads. Once
 * a process: all of it lasts until exit, so that init after finalize costs little. */
void pash_start(uintptr_t world_team);

/* At exit, when no PE needs this one any more. */
void pash_stop(void);

#endif
