/* The decoder: checks the records of a batch and applies them to this PE's windows. */
#ifndef PASH_TRANSPORTS_OFI_SERVE_H
#define PASH_TRANSPORTS_OFI_SERVE_H

#include "transports/ofi/wire.h"

struct pash_serving {
    const uint64_t *at; /* the records */
    const uint64_t *end;
    uint64_t *reply; /* advanced past what is fetched; NULL if the batch wants no reply */
    uint64_t *reply_end;
    char problem[200];
};

/* Stops before the first bad record, returning false with `problem` set. */
bool pash_serve(struct pash_serving *serving);

#endif
