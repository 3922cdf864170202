/* SHMEM_DELAY: a layer that holds operations back and lets them go in the worst order that the
 * standard allows. */
#ifndef PASH_TRANSPORTS_DELAY_H
#define PASH_TRANSPORTS_DELAY_H

#include "transports/transport.h"

/* Released operations go to `apply_on_host` and, if that returns false, to `network`, which is NULL
 * in a one-host job. Once a process. */
const struct pash_transport *pash_delay_transport(uint64_t seed,
                                                  bool (*apply_on_host)(struct pash_op *op),
                                                  const struct pash_transport *network);

#endif
