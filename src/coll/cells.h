/* The cells that meetings use (see group.h), and the parts of a flat meeting, in which everybody on
 * a host writes to everybody. */
#ifndef PASH_COLL_CELLS_H
#define PASH_COLL_CELLS_H

#include "coll/group.h"
#include "coll/kernels.h"
#include "transports/shm/apply.h"

#include <string.h>

/* What a member brings to a meeting; `bytes` may be 0. */
struct pash_contribution {
    const void *own;
    size_t bytes;
    pash_kernel *kernel;
};

#define PASH_NO_DATA (&(const struct pash_contribution){NULL, 0, NULL})

/* A cell, and the stamp that marks it as filled in this round. */
struct pash_cell {
    size_t offset;
    uint64_t stamp;
};

PASH_INLINE struct pash_cell pash_cell_in(const struct pash_group *group, uint64_t round, int index)
{
    const size_t position = round % 2 * (size_t)group->cells + (size_t)index;
    return (struct pash_cell){PASH_CACHE_LINE + position * group->cell_bytes, round + 1};
}

PASH_INLINE struct pash_cell pash_host_cell(const struct pash_group *group, int index)
{
    return pash_cell_in(group, group->host_rounds, index);
}

PASH_INLINE struct pash_cell pash_leader_cell(const struct pash_group *group, int round)
{
    return pash_cell_in(group, group->leader_rounds, group->host_cells + round);
}

PASH_INLINE void pash_cell_fill(char *area, struct pash_cell cell, const void *data, size_t bytes)
{
    if (bytes)
        pash_copy(area + cell.offset + PASH_STAMP_BYTES, data, bytes);
    /* Pairs with the acquire in pash_cell_is_filled: the payload, and all earlier stores, are seen
     * with it. */
    __atomic_store_n((uint64_t *)(area + cell.offset), cell.stamp, __ATOMIC_RELEASE);
}

PASH_INLINE bool pash_cell_is_filled(const struct pash_group *group, struct pash_cell cell)
{
    /* Pairs with the release in pash_cell_fill, or that of the atomic which a transport applies. */
    return __atomic_load_n((uint64_t *)(group->own_area + cell.offset), __ATOMIC_ACQUIRE) ==
           cell.stamp;
}

PASH_INLINE const char *pash_cell_payload(const struct pash_group *group, struct pash_cell cell)
{
    return group->own_area + cell.offset + PASH_STAMP_BYTES;
}

/* The release of this member's next stamp orders these stores before the cell's next use. */
PASH_INLINE void pash_cell_consume(const struct pash_group *group, struct pash_cell cell,
                                   size_t bytes)
{
    if (!group->restores)
        return;
    uint64_t *words = (void *)(group->own_area + cell.offset);
    __atomic_store_n(words, 0, __ATOMIC_RELAXED);
    if (bytes > sizeof *words)
        memset(words + 1, 0, bytes);
    else if (bytes)
        words[1] = 0;
}

/* A member has no cell for itself. These turn the others' local ranks into indices, and back. */
PASH_INLINE int pash_flat_index(int other, int self)
{
    return other - (other > self);
}

PASH_INLINE int pash_flat_other(int index, int self)
{
    return index + (index >= self);
}

/* Once every cell is filled: combines them in rank order into `result`, which is not input->own. */
PASH_INLINE void pash_flat_conclude(struct pash_group *group, const struct pash_contribution *input,
                                    void *result)
{
    const int self = group->local_rank;
    const int others = group->local_count - 1;
    if (input->bytes) {
        const void *partial =
            self ? pash_cell_payload(group, pash_host_cell(group, 0)) : input->own;
        for (int member = 1; member <= others; member++, partial = result) {
            const struct pash_cell cell = pash_host_cell(group, pash_flat_index(member, self));
            input->kernel(result, partial,
                          member == self ? input->own : pash_cell_payload(group, cell),
                          input->bytes);
        }
        if (!others)
            memcpy(result, input->own, input->bytes);
    }
    for (int index = 0; group->restores && index < others; index++)
        pash_cell_consume(group, pash_host_cell(group, index), input->bytes);
    group->host_rounds++;
}

#endif
