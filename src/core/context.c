#include "core/context.h"

#include "core/job.h"
#include "core/progress.h"
#include "core/rma.h"
#include "util/error.h"

#include <errno.h>

struct pash_handles pash_contexts = PASH_HANDLES_INIT(struct pash_ctx, 1 << 16);
struct pash_ctx *pash_default_ctx;
struct pash_ctx *pash_internal_ctx;

/* Teams may be destroyed in one thread while another makes contexts. */
static pthread_mutex_t ownership = PTHREAD_MUTEX_INITIALIZER;

static bool open_channel(struct pash_channel **channel)
{
    *channel = pash_transport ? pash_transport->open_channel() : NULL;
    return *channel || !pash_transport;
}

void pash_contexts_start(uintptr_t world_team)
{
    static struct pash_ctx internal;
    internal.pes = (struct pash_pe_set){.start = 0, .stride = 1, .size = pash_job.npes};
    pash_internal_ctx = &internal;
    /* Being the first, it gets the handle SHMEM_CTX_DEFAULT. */
    pash_default_ctx = pash_ctx_create(&internal.pes, world_team, NULL, false);
    if (!pash_default_ctx || !open_channel(&internal.channel))
        pash_fatal_errno("make the default context", ENOMEM);
}

struct pash_ctx *pash_ctx_create(const struct pash_pe_set *pes, uintptr_t team,
                                 struct pash_ctx_list *list, bool is_private)
{
    struct pash_channel *channel = NULL;
    if (!open_channel(&channel))
        return NULL;

    (void)pthread_mutex_lock(&ownership);
    struct pash_ctx *ctx = pash_handles_take(&pash_contexts);
    if (ctx) {
        ctx->pes = *pes;
        ctx->channel = channel;
        ctx->is_private = is_private;
        ctx->creator = pthread_self();
        ctx->team = team;
        if (list)
            LIST_INSERT_HEAD(list, ctx, siblings);
    }
    (void)pthread_mutex_unlock(&ownership);
    if (!ctx && channel)
        pash_transport->close_channel(channel);
    return ctx;
}

void pash_ctx_destroy(struct pash_ctx *ctx)
{
    pash_quiet(ctx, PASH_EVERY_PE);
    if (ctx->channel)
        pash_transport->close_channel(ctx->channel);
    (void)pthread_mutex_lock(&ownership);
    if (ctx->siblings.le_prev)
        LIST_REMOVE(ctx, siblings);
    (void)pthread_mutex_unlock(&ownership);
    pash_handles_give_back(&pash_contexts, ctx);
}

void pash_ctx_destroy_of_team(struct pash_ctx_list *list)
{
    for (struct pash_ctx *ctx = pash_default_ctx;;) {
        (void)pthread_mutex_lock(&ownership);
        ctx = list ? LIST_FIRST(list) : pash_handles_next(&pash_contexts, ctx);
        (void)pthread_mutex_unlock(&ownership);
        if (!ctx)
            return;
        pash_ctx_destroy(ctx);
    }
}
