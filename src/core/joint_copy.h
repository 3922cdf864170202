/* A put or get on a neighbour's private memory, through the kernel. That is several times slower
 * than memcpy, so a long one is offered to the owner too, whose waits have nothing better to do.
 * The origin takes pieces from the front and the owner from the back, and the origin depends on the
 * owner only for a piece that it has begun. */
#ifndef PASH_CORE_JOINT_COPY_H
#define PASH_CORE_JOINT_COPY_H

#include "transports/operation.h"
#include "util/compiler.h"

#include <sys/types.h>

/* In the owner's control segment. */
struct pash_copy_offer {
    /* The pieces that nobody has claimed: the first << 32 | the end. 0 when there are none. */
    _Alignas(PASH_CACHE_LINE) _Atomic uint64_t unclaimed;
    _Atomic uint32_t helped; /* pieces that the owner has finished with */
    atomic_bool help_failed;
    atomic_bool in_use;

    /* These stay put until every claimed piece is finished. */
    _Alignas(PASH_CACHE_LINE) bool is_put;
    atomic_bool is_symmetric; /* the origin's buffer, which is then at `home` */
    int origin;
    pid_t process;
    uint64_t process_namespace; /* in which that id holds; 0 if unknown */
    struct pash_address home;
    uintptr_t at_origin;
    char *at_owner;
    size_t bytes;
};

/* For a contiguous `op` whose remote end is at `target` in `process`. Returns 0, or an errno after
 * which a part may have been copied. */
int pash_joint_copy(const struct pash_op *op, pid_t process, uintptr_t target);

bool pash_joint_copy_take_share(struct pash_copy_offer *offer);

/* Copies some of what this PE is offered; returns whether there was any. */
static inline bool pash_joint_copy_help(struct pash_copy_offer *offer)
{
    return PASH_UNLIKELY(atomic_load_explicit(&offer->unclaimed, memory_order_relaxed)) &&
           pash_joint_copy_take_share(offer);
}

#endif
