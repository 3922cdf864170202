/* Starting and stopping this PE's endpoint and buffers, on the best provider that works here. */
#ifndef PASH_TRANSPORTS_OFI_ENDPOINT_H
#define PASH_TRANSPORTS_OFI_ENDPOINT_H

#include "transports/ofi/domains.h"

struct pash_endpoint {
    int npes;
    int local_rank;
    unsigned provider; /* its rank */
    struct pash_networks networks;
    char failure[768]; /* why the first provider that was present did not start, or "" */
};

/* Before libfabric's first use: sets pash_sizes, and hands them over if some PE has a card. The
 * caller ends with pash_sizes_unexport. */
void pash_endpoint_size(int npes, size_t least_lockable, bool job_has_card);

/* Starts the first provider from `provider` on that can, and updates that. `network` is 0, or the
 * one to prefer. Returns NULL, or why none could. */
const char *pash_endpoint_start(struct pash_endpoint *endpoint, uint32_t network);
void pash_endpoint_stop(void);

/* Why the endpoint is on TCP beside an RDMA card, or NULL if it is not. `by_request` says that one
 * of the user's settings is the cause. */
const char *pash_endpoint_why_tcp(bool *by_request);

#endif
