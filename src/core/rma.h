/* Unchecked remote operations, for the API and the library alike. PEs are in the world's numbering.
 * An operation on mapped memory is complete on return. None of these waits for another PE to call
 * the library, so the library's own threads may use them too. */
#ifndef PASH_CORE_RMA_H
#define PASH_CORE_RMA_H

#include "core/context.h"
#include "core/segment.h"
#include "transports/operation.h"
#include "util/settings.h"

/* Whether the user's atomics all go through the provider, those to neighbours too. */
extern PASH_HIDDEN bool pash_native_atomics;

/* By PE, the copies of a segment on which the user's atomics may be applied directly, each perhaps
 * NULL; or NULL if all must be posted. */
static inline char *const *pash_atomic_views(uint64_t segment)
{
    return pash_native_atomics || pash_settings.delay.is_set || segment >= PASH_FIXED_SEGMENTS
               ? NULL
               : pash_segments[segment].views;
}

static inline struct pash_op pash_atomic_op(int pe, struct pash_address word, size_t bytes,
                                            enum pash_amo amo, uint64_t operand)
{
    return (struct pash_op){.kind = PASH_OP_ATOMIC,
                            .amo = (uint8_t)amo,
                            .pe = pe,
                            .remote = word,
                            .bytes = bytes,
                            .operand = operand};
}

/* Applies `op` now if it needs no network. Otherwise returns false, with `op` reduced to the part
 * that does. */
bool pash_apply_on_host(struct pash_op *op);

/* Starts any operation, waiting only for room in the transport. It may change `op`. */
void pash_post(struct pash_ctx *ctx, struct pash_op *op);
/* The same, when `op->local` is known to need no staging. */
void pash_post_plain(struct pash_ctx *ctx, struct pash_op *op);
/* Also waits until `op->local` is free again. */
void pash_post_and_wait(struct pash_ctx *ctx, struct pash_op *op);

/* These start an operation; see struct pash_op for `completion`. */
void pash_put(struct pash_ctx *ctx, int pe, struct pash_address dest, const void *source,
              size_t bytes, struct pash_completion *completion);
void pash_get(struct pash_ctx *ctx, int pe, void *dest, struct pash_address source, size_t bytes,
              struct pash_completion *completion);
/* Puts data, perhaps none, then applies `amo` to a 64-bit word of the library's (scratch, pSync).
 */
void pash_put_notify(struct pash_ctx *ctx, int pe, struct pash_address dest, const void *source,
                     size_t bytes, struct pash_address word, enum pash_amo amo, uint64_t operand,
                     struct pash_completion *completion);
/* The same with no data. */
void pash_notify(struct pash_ctx *ctx, int pe, struct pash_address word, enum pash_amo amo,
                 uint64_t operand);
/* Applies an atomic to a 64-bit word of the library's, and waits for the old value. */
uint64_t pash_fetch_word(int pe, struct pash_address word, enum pash_amo amo, uint64_t operand,
                         uint64_t compare);

/* If set, it is told as each quiet starts. */
extern PASH_HIDDEN void (*pash_quiet_observer)(const struct pash_ctx *ctx, int pe);

void pash_fence(struct pash_ctx *ctx);
/* `pe` may be PASH_EVERY_PE. */
void pash_quiet(struct pash_ctx *ctx, int pe);
/* A quiet that does not wait. */
void pash_quiet_start(struct pash_ctx *ctx, int pe, struct pash_completion *completion);

#endif
