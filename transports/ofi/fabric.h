/* libfabric as a back end. Its `fabric` is the start of a struct pash_ofi, which begins as zeros.
 */
#ifndef PASH_TRANSPORTS_OFI_FABRIC_H
#define PASH_TRANSPORTS_OFI_FABRIC_H

#include "transports/net/fabric.h"

extern const struct pash_fabric_ops pash_ofi_ops;
/* The process's one instance. */
extern struct pash_fabric *const pash_ofi_fabric;

#endif
