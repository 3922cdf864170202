/* Operations whose local buffer is on a GPU. */
#ifndef PASH_EXT_STAGING_H
#define PASH_EXT_STAGING_H

#include "core/ops/context.h"

/* The `stage` of struct pash_added_segments. */
bool pash_post_with_gpu(struct pash_ctx *ctx, struct pash_op *op);

#endif
