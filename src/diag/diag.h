/* Where the API layer calls the costly checks and the profile. All of it but the life cycle sits
 * behind pash_diag_on, which also switches the inlined paths off. */
#ifndef PASH_DIAG_DIAG_H
#define PASH_DIAG_DIAG_H

#include "core/ops/context.h"
#include "util/compiler.h"

#include <stdbool.h>

extern PASH_HIDDEN bool pash_diag_on;

/* Once a process, when the settings are loaded and before any helper thread is started. */
void pash_diag_prepare(void);
/* Once a process, on every PE, after the predefined teams exist and before any communication. */
void pash_diag_start(void);
/* At the end of each first init. */
void pash_diag_resume(void);
/* At each last finalize, once every PE has come to it and while all still serve gets. */
void pash_diag_finish(void);

/* Around each routine; pash_thread has its name and call site. */
void pash_diag_enter(void);
void pash_diag_leave(void);

enum pash_lending {
    PASH_BLOCKS,        /* `local` is free again on return */
    PASH_UNTIL_QUIET,   /* or until a quiet of the context */
    PASH_UNTIL_REQUEST, /* or until that, or the end of the request that has `completion` */
};
/* For each valid operation of the user's, before it is posted. */
void pash_diag_operation(const struct pash_ctx *ctx, const struct pash_op *op,
                         enum pash_lending lending);
/* The user has learnt that the request with this completion is complete. */
void pash_diag_request_done(const struct pash_completion *completion);

/* For any other use of a context. */
void pash_diag_context(const struct pash_ctx *ctx);
/* For any other memory that a routine reaches; `what` is the parameter's name. */
void pash_diag_range(const char *what, const volatile void *address, size_t bytes);
/* For a collective that moves data; the spans are those of its two buffers. */
void pash_diag_buffers(const void *dest, size_t dest_span, const void *source, size_t source_span);
/* Before a collective over an active set. Returns what the library is to use as its pSync. */
struct pash_address pash_diag_psync(const struct pash_pe_set *members, struct pash_address psync);

/* The current call made or ended something: a heap block (by offset), or a team or context. */
enum pash_object { PASH_BLOCK, PASH_FREED_BLOCK, PASH_TEAM, PASH_CONTEXT };
void pash_diag_object(enum pash_object kind, uintptr_t key);

/* PASH_DIAG(pash_diag_context(ctx)); */
#define PASH_DIAG(call) (PASH_UNLIKELY(pash_diag_on) ? (call) : (void)0)

#endif
