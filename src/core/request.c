#include "core/request.h"

#include "util/thread.h"

static struct pash_handles requests = PASH_HANDLES_INIT(struct pash_request, 1 << 22);

struct pash_request *pash_request_create(void)
{
    struct pash_request *request = pash_handles_take(&requests);
    if (request)
        request->routine = pash_thread.routine;
    return request;
}
