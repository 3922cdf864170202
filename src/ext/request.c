#include "ext/request.h"

#include "core/progress/wait.h"
#include "util/error.h"
#include "util/thread.h"

static struct {
    struct pash_handles table; /* has its own lock */
    pthread_mutex_t lock;      /* guards the list of those detached */
    STAILQ_HEAD(, pash_request) detached;
    atomic_bool detached_failed;
} requests = {.table = PASH_HANDLES_INIT(struct pash_request, 1 << 22),
              .lock = PTHREAD_MUTEX_INITIALIZER,
              .detached = STAILQ_HEAD_INITIALIZER(requests.detached)};

struct pash_request *pash_request_create(void)
{
    struct pash_request *request = pash_handles_take(&requests.table);
    if (request)
        request->routine = pash_thread.routine;
    return request;
}

struct pash_request *pash_request_of(uintptr_t handle)
{
    return pash_handles_find(&requests.table, handle);
}

int pash_request_finish(struct pash_request *request)
{
    const int error = atomic_load_explicit(&request->completion.error, memory_order_relaxed);
    pash_handles_give_back(&requests.table, request);
    return error;
}

static void finish_unwatched(struct pash_request *request)
{
    if (pash_request_finish(request))
        requests.detached_failed = true;
}

static struct pash_request *take_detached(void)
{
    struct pash_request *request = STAILQ_FIRST(&requests.detached);
    if (request)
        STAILQ_REMOVE_HEAD(&requests.detached, next);
    return request;
}

void pash_request_detach(struct pash_request *request)
{
    if (pash_completion_done(&request->completion)) {
        finish_unwatched(request);
        return;
    }
    atomic_store_explicit(&request->slot.handle, 0, memory_order_relaxed);
    (void)pthread_mutex_lock(&requests.lock);
    /* Looking at more than are added keeps the list near the number still in flight. */
    for (int looks = 0; looks < 3 && !STAILQ_EMPTY(&requests.detached); looks++) {
        struct pash_request *old = take_detached();
        if (pash_completion_done(&old->completion))
            finish_unwatched(old);
        else
            STAILQ_INSERT_TAIL(&requests.detached, old, next);
    }
    STAILQ_INSERT_TAIL(&requests.detached, request, next);
    (void)pthread_mutex_unlock(&requests.lock);
}

/* A collective that some member never started stays pending for ever, and keeps its slot. */
static void abandon(struct pash_request *request)
{
    atomic_store_explicit(&request->slot.handle, 0, memory_order_relaxed);
    if (!request->queue)
        pash_wait_for(&request->completion);
    if (pash_completion_done(&request->completion))
        finish_unwatched(request);
}

void pash_requests_clear(void)
{
    size_t dropped = 0;
    const char *routine = NULL;
    for (struct pash_request *request = NULL;
         (request = pash_handles_next(&requests.table, request));) {
        if (dropped++ == 0)
            routine = request->routine;
        abandon(request);
    }
    for (struct pash_request *request; (request = take_detached());)
        abandon(request);

    if (dropped == 1)
        pash_warn("1 request, from %s, was dropped: it was never completed or detached; call "
                  "shmemx_req_wait or shmemx_req_detach on every request",
                  routine);
    else if (dropped > 1)
        pash_warn("%zu requests, one of them from %s, were dropped: they were never completed or "
                  "detached; call shmemx_req_wait or shmemx_req_detach on every request",
                  dropped, routine);
    if (atomic_exchange(&requests.detached_failed, false))
        pash_warn("an operation on a slice failed, probably since its region had been released, "
                  "and no request was there to say so; pass a request and wait for it");
}
