/* Choosing a provider, and telling the user why: entries of struct pash_fabric_ops. */
#ifndef PASH_TRANSPORTS_OFI_CHOICE_H
#define PASH_TRANSPORTS_OFI_CHOICE_H

#include "transports/net/fabric.h"

struct pash_fabric_terms pash_ofi_terms(struct pash_fabric *fabric);
void pash_ofi_prepare(struct pash_fabric *fabric, const struct pash_fabric_start *start);
void pash_ofi_unprepare(struct pash_fabric *fabric);
const char *pash_ofi_open(struct pash_fabric *fabric, struct pash_fabric_start *start);
void pash_ofi_agreed(struct pash_fabric *fabric, const struct pash_fabric_start *start,
                     const struct pash_peer_directory *directory);

#endif
