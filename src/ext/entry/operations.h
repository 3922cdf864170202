/* The checked puts, gets and atomics on symmetric memory that take a request. */
#ifndef PASH_EXT_ENTRY_OPERATIONS_H
#define PASH_EXT_ENTRY_OPERATIONS_H

#include "ext/entry/results.h"

/* `op` lacks its remote address, which is that of `symmetric`, and numbers its PE as the context
 * does. An atomic that `fetches` must have a local buffer. Call these through PASH_CALL. */
int pash_start_operation(shmem_ctx_t handle, struct pash_op *op, const void *symmetric,
                         bool fetches, shmemx_req_h *req);
/* To every PE of the context's team. */
int pash_start_operation_on_all(shmem_ctx_t handle, struct pash_op *op, const void *symmetric,
                                shmemx_req_h *req);

/* For an operation that is about to be done on the spot. It too gets a request, so that dropping
 * one is reported on a single host. False, with nothing changed, if there is none to be had. */
PASH_INLINE bool pash_give_request(shmemx_req_h *req)
{
    if (!req)
        return true;
    const struct pash_request *request = pash_request_create();
    if (PASH_LIKELY(request))
        *req = pash_request_handle(request);
    return request;
}

#endif
