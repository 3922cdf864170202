/* What stands behind a shmemx_req_h. */
#ifndef PASH_EXT_REQUEST_H
#define PASH_EXT_REQUEST_H

#include "transports/operation.h"
#include "util/handles.h"
#include "util/thread.h"

struct pash_request {
    _Alignas(PASH_CACHE_LINE) struct pash_slot slot;
    struct pash_completion completion;
    /* For work that needs the CPU, else NULL. Testing or awaiting the request calls it; it returns
     * the PE now waited for, or PASH_NO_PEER. */
    int (*advance)(struct pash_request *request);
    void *work;                /* for `advance`; the request may outlive it once complete */
    const char *routine;       /* that started it */
    struct pash_request *next; /* while spare or detached */
    int departed;              /* for pash_poll_insist; set along with `advance` */
    uint32_t number;           /* of its slot */
};

/* Each thread keeps the requests that it has finished with, so that the next takes no lock. */
struct pash_spare_requests {
    struct pash_request *first;
    unsigned room; /* for more; 0 too until the thread's exit is being watched */
    bool watched;
};

extern PASH_HIDDEN struct pash_handles pash_requests;
extern PASH_HIDDEN PASH_THREAD_LOCAL struct pash_spare_requests pash_spare_requests;

struct pash_request *pash_request_take_slot(void);
void pash_request_make_room(struct pash_request *request);

/* A request with nothing pending, or NULL when there are too many. */
static inline struct pash_request *pash_request_create(void)
{
    struct pash_request *request = pash_spare_requests.first;
    if (PASH_UNLIKELY(!request))
        return pash_request_take_slot();
    pash_spare_requests.first = request->next;
    pash_spare_requests.room++;
    atomic_store_explicit(&request->completion.error, 0, memory_order_relaxed);
    request->advance = NULL;
    request->routine = pash_thread.routine;
    atomic_store_explicit(&request->slot.handle,
                          (uintptr_t)request->slot.generation++ << PASH_HANDLE_SLOT_BITS |
                              request->number,
                          memory_order_relaxed);
    return request;
}

/* The live request with this handle, or NULL. */
static inline struct pash_request *pash_request_of(uintptr_t handle)
{
    return pash_handles_find(&pash_requests, handle);
}

/* Frees a request that has nothing pending, and returns its errno. */
static inline int pash_request_finish(struct pash_request *request)
{
    const int error = atomic_load_explicit(&request->completion.error, memory_order_relaxed);
    atomic_store_explicit(&request->slot.handle, 0, memory_order_relaxed);
    if (PASH_UNLIKELY(pash_spare_requests.room == 0)) {
        pash_request_make_room(request);
        return error;
    }
    request->next = pash_spare_requests.first;
    pash_spare_requests.first = request;
    pash_spare_requests.room--;
    return error;
}

/* Invalidates the handle now, and frees the request some time after it completes. */
void pash_request_detach(struct pash_request *request);

/* At the last finalize, after every context is quiet: frees all requests, with a warning if any
 * was dropped, or failed where nobody could see it. */
void pash_requests_clear(void);

#endif
