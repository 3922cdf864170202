/* Contexts and sessions. */
#include "api/arguments.h"
#include "api/untyped.h"
#include "coll/team.h"
#include "core/progress/polling.h"

int pash_api_ctx_create(const struct pash_pe_set *pes, shmem_team_t team, long options,
                        shmem_ctx_t *ctx)
{
    pash_check_buffer("ctx", ctx, sizeof(shmem_ctx_t));
    *ctx = SHMEM_CTX_INVALID;
    if (!pes || options & ~(SHMEM_CTX_SERIALIZED | SHMEM_CTX_PRIVATE | SHMEM_CTX_NOSTORE))
        return 1;
    const struct pash_ctx *made =
        pash_ctx_create(pes, (uintptr_t)team, &pash_team_of((uintptr_t)team)->contexts,
                        options & SHMEM_CTX_PRIVATE);
    if (!made)
        return 1;
    *ctx = (shmem_ctx_t)pash_handle_of(&made->slot);
    PASH_ANNOUNCE(allocation, PASH_CONTEXT, (uintptr_t)*ctx);
    return 0;
}

PASH_ROUTINE(int, shmem_ctx_create, (long options, shmem_ctx_t *ctx))
{
    PASH_ENTER();
    return pash_api_ctx_create(&pash_contexts.of_program->pes, SHMEM_TEAM_WORLD, options, ctx);
}

PASH_ROUTINE(void, shmem_ctx_destroy, (shmem_ctx_t ctx))
{
    PASH_ENTER();
    if (ctx == SHMEM_CTX_DEFAULT)
        pash_fatal("SHMEM_CTX_DEFAULT cannot be destroyed; destroy only contexts that you made");
    if (ctx == SHMEM_CTX_INVALID)
        return;
    struct pash_ctx *context = pash_checked_ctx(ctx);
    PASH_ANNOUNCE(context, context);
    pash_ctx_destroy(context);
}

PASH_ROUTINE(int, shmem_ctx_get_team, (shmem_ctx_t ctx, shmem_team_t *team))
{
    PASH_ENTER();
    pash_check_buffer("team", team, sizeof(shmem_team_t));
    *team =
        ctx == SHMEM_CTX_INVALID ? SHMEM_TEAM_INVALID : (shmem_team_t)pash_checked_ctx(ctx)->team;
    return ctx == SHMEM_CTX_INVALID;
}

PASH_ROUTINE(void, shmem_ctx_session_start,
             (shmem_ctx_t ctx, long options, const shmem_ctx_session_config_t *config,
              long config_mask))
{
    PASH_ENTER();
    if (ctx == SHMEM_CTX_INVALID)
        return;
    struct pash_ctx *context = pash_checked_ctx(ctx);
    PASH_ANNOUNCE(context, context);
    /* Batches are sized by the network, so the number of operations is of no use. */
    if (config_mask & SHMEM_CTX_SESSION_TOTAL_OPS)
        pash_check_buffer("config", config, sizeof *config);
    if (options & SHMEM_CTX_SESSION_BATCH)
        context->op_flags = PASH_OP_HOLD;
}

PASH_ROUTINE(void, shmem_ctx_session_stop, (shmem_ctx_t ctx))
{
    PASH_ENTER();
    if (ctx == SHMEM_CTX_INVALID)
        return;
    struct pash_ctx *context = pash_checked_ctx(ctx);
    PASH_ANNOUNCE(context, context);
    /* What was held back leaves now, but nothing is awaited. */
    if (atomic_exchange(&context->op_flags, 0) && pash_job.transport)
        (void)pash_job.transport->progress(true);
}
