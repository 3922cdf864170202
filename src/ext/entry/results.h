/* What the extensions share: they return errors where the standard's routines end the job. */
#ifndef PASH_EXT_ENTRY_RESULTS_H
#define PASH_EXT_ENTRY_RESULTS_H

#include "api/entry.h"
#include "ext/request.h"

/* PASH_SCOPE and PASH_ENTER, but that outside init and finalize they return `failure`. */
#define PASH_SCOPE_OR(failure)                                                             \
    if (PASH_UNLIKELY(!atomic_load_explicit(&pash_job.initialized, memory_order_relaxed))) \
        return failure;                                                                    \
    PASH_SCOPE()
#define PASH_ENTER_OR(failure) \
    PASH_NAME_CALL();          \
    PASH_NOTE_SITE();          \
    PASH_SCOPE_OR(failure)

/* The SHMEMX_ERR_* for one of core's errnos, or 0 for 0. */
int pash_result_of(int error);

static inline shmemx_req_h pash_request_handle(const struct pash_request *request)
{
    return (shmemx_req_h)pash_handle_of(&request->slot);
}

#endif
