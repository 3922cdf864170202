/* What stands behind a shmemx_req_h. */
#ifndef PASH_CORE_REQUEST_H
#define PASH_CORE_REQUEST_H

#include "transports/operation.h"
#include "util/handles.h"

struct pash_request {
    struct pash_slot slot;
    struct pash_completion completion;
    /* For work that needs the CPU, else NULL. Testing or awaiting the request calls it; it returns
     * the PE now waited for, or PASH_NO_PEER. */
    int (*advance)(struct pash_request *request);
    void *work;          /* for `advance`; the request may outlive it once complete */
    const char *routine; /* that started it */
    struct pash_request *next_detached;
};

/* A request with nothing pending, or NULL when there are too many. */
struct pash_request *pash_request_create(void);

#endif
