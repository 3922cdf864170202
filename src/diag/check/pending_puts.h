/* Non-blocking puts, whose sources must not change until they complete. Each source is summed at
 * the call and again at completion, whenever it was really read. */
#ifndef PASH_DIAG_CHECK_PENDING_PUTS_H
#define PASH_DIAG_CHECK_PENDING_PUTS_H

#include "core/ops/context.h"

/* `request` is NULL unless the end of a request completes the put too. */
void pash_pending_put_add(const struct pash_ctx *ctx, const struct pash_op *put,
                          const struct pash_completion *request);

/* These end the job if a source has changed. `pe` may be PASH_EVERY_PE. */
void pash_pending_puts_quiet(const struct pash_ctx *ctx, int pe);
void pash_pending_puts_request_done(const struct pash_completion *request);

#endif
