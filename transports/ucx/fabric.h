/* UCX's UCP layer under the table of transports/net. */
#ifndef PASH_TRANSPORTS_UCX_FABRIC_H
#define PASH_TRANSPORTS_UCX_FABRIC_H

#include "transports/net/fabric.h"

/* In a build without UCX, it has only its names and a `load` that fails. */
extern const struct pash_fabric_ops pash_ucx_ops;
/* The process's one instance. */
extern struct pash_fabric *const pash_ucx_fabric;

#endif
