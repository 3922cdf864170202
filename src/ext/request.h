/* What stands behind a shmemx_req_h. */
#ifndef PASH_EXT_REQUEST_H
#define PASH_EXT_REQUEST_H

#include "transports/operation.h"
#include "util/handles.h"

#include <sys/queue.h>

struct pash_queue;

struct pash_request {
    _Alignas(PASH_CACHE_LINE) struct pash_slot slot;
    struct pash_completion completion;
    /* For a collective, else NULL. Once the request is complete, the queue may be gone. */
    struct pash_queue *queue;
    const char *routine;             /* that started it */
    STAILQ_ENTRY(pash_request) next; /* while detached */
    int departed;                    /* for pash_poll_insist */
};

/* A request with nothing pending, or NULL when there are too many. */
struct pash_request *pash_request_create(void);

/* The live request with this handle, or NULL. */
struct pash_request *pash_request_of(uintptr_t handle);

/* Frees a request that has nothing pending, and returns its errno. */
int pash_request_finish(struct pash_request *request);

/* Invalidates the handle now, and frees the request some time after it completes. */
void pash_request_detach(struct pash_request *request);

/* At the last finalize, after every context is quiet: frees all requests, with a warning if any
 * was dropped, or failed where nobody could see it. */
void pash_requests_clear(void);

#endif
