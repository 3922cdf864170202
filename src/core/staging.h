/* Operations whose local buffer is on a GPU. */
#ifndef PASH_CORE_STAGING_H
#define PASH_CORE_STAGING_H

#include "core/context.h"

/* Comes before posting, while this PE has a CUDA space. Returns whether it has done all of `op`,
 * which it may otherwise have changed. */
bool pash_post_with_gpu(struct pash_ctx *ctx, struct pash_op *op);

#endif
