/* How the PEs of a job come to one provider, one network and one size of message. Each first
 * publishes its terms. Then each starts the best provider that it can and publishes its address,
 * and while they differ, those that are ahead start again further down. */
#ifndef PASH_TRANSPORTS_OFI_AGREEMENT_H
#define PASH_TRANSPORTS_OFI_AGREEMENT_H

#include "transports/transport.h"

/* libfabric has been loaded. Returns the size. */
size_t pash_agreement_write_terms(void *buffer);

/* Collective. Returns with the endpoint started and every PE's address in the directory, or ends
 * the job. */
void pash_agreement_reach(const struct pash_peer_directory *directory, int pe, int npes,
                          int local_rank);

#endif
