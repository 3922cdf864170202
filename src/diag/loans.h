/* The sources of non-blocking puts, which are on loan to the library until the puts complete. Each
 * is summed as it is lent and again as it comes back, whenever it was really read. */
#ifndef PASH_DIAG_LOANS_H
#define PASH_DIAG_LOANS_H

#include "core/ops/context.h"

/* `request` is NULL unless the end of a request completes the put too. */
void pash_loan_open(const struct pash_ctx *ctx, const struct pash_op *put,
                    const struct pash_completion *request);

/* These end the job if a source has changed. `pe` may be PASH_EVERY_PE. */
void pash_loans_close(const struct pash_ctx *ctx, int pe);
void pash_loans_close_request(const struct pash_completion *request);

#endif
