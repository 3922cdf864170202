/* Contexts: independent streams of operations, each numbering PEs as its team does. */
#ifndef PASH_CORE_CONTEXT_H
#define PASH_CORE_CONTEXT_H

#include "transports/transport.h"
#include "util/handles.h"
#include "util/pe_set.h"

#include <pthread.h>
#include <sys/queue.h>

struct pash_ctx {
    _Alignas(PASH_CACHE_LINE) struct pash_slot slot;
    struct pash_pe_set pes;
    struct pash_channel *channel; /* NULL when the job has no transport */
    _Atomic uint8_t op_flags;     /* added to the user's operations: PASH_OP_HOLD in a session */
    bool is_private;
    pthread_t creator;
    uintptr_t team; /* its handle */
    LIST_ENTRY(pash_ctx) siblings;
};

/* The contexts made from one team. */
LIST_HEAD(pash_ctx_list, pash_ctx);

extern PASH_HIDDEN struct pash_handles pash_contexts;
extern PASH_HIDDEN struct pash_ctx *pash_default_ctx;
/* For the library's own traffic, which the user's quiets then need not wait for. It has no handle,
 * and is quieted at finalize. */
extern PASH_HIDDEN struct pash_ctx *pash_internal_ctx;

/* Makes those two, once a process. */
void pash_contexts_start(uintptr_t world_team);

/* NULL when out of resources. A team that is never destroyed needs no `list`. */
struct pash_ctx *pash_ctx_create(const struct pash_pe_set *pes, uintptr_t team,
                                 struct pash_ctx_list *list, bool is_private);
/* Quiets it first. */
void pash_ctx_destroy(struct pash_ctx *ctx);
/* Destroys the contexts made from a team, or with NULL all that the user made. */
void pash_ctx_destroy_of_team(struct pash_ctx_list *list);

#endif
