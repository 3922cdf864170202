#include "ext/request.h"

#include "core/progress/wait.h"
#include "util/error.h"

enum { MOST_SPARES = 4096 };

struct pash_handles pash_requests = PASH_HANDLES_INIT(struct pash_request, 1 << 22);
PASH_THREAD_LOCAL struct pash_spare_requests pash_spare_requests;

static pthread_key_t thread_exit;
static bool has_thread_exit;

static pthread_mutex_t detached_lock = PTHREAD_MUTEX_INITIALIZER;
static struct pash_request *oldest_detached;
static struct pash_request *newest_detached;
static atomic_bool detached_failed;

struct pash_request *pash_request_take_slot(void)
{
    struct pash_request *request = pash_handles_take(&pash_requests);
    if (request) {
        request->routine = pash_thread.routine;
        request->number = pash_handle_of(&request->slot) & ((1U << PASH_HANDLE_SLOT_BITS) - 1);
    }
    return request;
}

static void give_back_spares(void *unused)
{
    (void)unused;
    for (struct pash_request *request; (request = pash_spare_requests.first);) {
        pash_spare_requests.first = request->next;
        pash_handles_give_back(&pash_requests, request);
    }
    pash_spare_requests = (struct pash_spare_requests){0};
}

static void make_thread_exit_key(void)
{
    has_thread_exit = pthread_key_create(&thread_exit, give_back_spares) == 0;
}

void pash_request_make_room(struct pash_request *request)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pash_handles_give_back(&pash_requests, request);
    if (pash_spare_requests.watched)
        return;
    (void)pthread_once(&once, make_thread_exit_key);
    pash_spare_requests.watched = true;
    if (has_thread_exit && pthread_setspecific(thread_exit, &pash_spare_requests) == 0)
        pash_spare_requests.room = MOST_SPARES;
}

static void finish_unwatched(struct pash_request *request)
{
    if (pash_request_finish(request))
        detached_failed = true;
}

static void append_detached(struct pash_request *request)
{
    request->next = NULL;
    *(oldest_detached ? &newest_detached->next : &oldest_detached) = request;
    newest_detached = request;
}

static struct pash_request *take_detached(void)
{
    struct pash_request *request = oldest_detached;
    if (request)
        oldest_detached = request->next;
    return request;
}

void pash_request_detach(struct pash_request *request)
{
    if (pash_completion_done(&request->completion)) {
        finish_unwatched(request);
        return;
    }
    atomic_store_explicit(&request->slot.handle, 0, memory_order_relaxed);
    (void)pthread_mutex_lock(&detached_lock);
    /* Looking at more than are added keeps the list near the number still in flight. */
    for (int looks = 0; looks < 3 && oldest_detached; looks++) {
        struct pash_request *old = take_detached();
        if (pash_completion_done(&old->completion))
            finish_unwatched(old);
        else
            append_detached(old);
    }
    append_detached(request);
    (void)pthread_mutex_unlock(&detached_lock);
}

/* A collective that some member never started stays pending for ever, and keeps its slot. */
static void abandon(struct pash_request *request)
{
    atomic_store_explicit(&request->slot.handle, 0, memory_order_relaxed);
    if (!request->advance)
        pash_wait_for(&request->completion);
    if (pash_completion_done(&request->completion))
        finish_unwatched(request);
}

void pash_requests_clear(void)
{
    size_t dropped = 0;
    const char *routine = NULL;
    for (struct pash_request *request = NULL;
         (request = pash_handles_next(&pash_requests, request));) {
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
    if (atomic_exchange(&detached_failed, false))
        pash_warn("an operation on a slice failed, probably since its region had been released, "
                  "and no request was there to say so; pass a request and wait for it");
}
