/* A treap of the live blocks, ordered by offset. Each node knows the span of its subtree and the
 * widest gap within it, so free space needs no records of its own. */
#include "util/extents.h"

#include "util/compiler.h"
#include "util/error.h"
#include "util/hash.h"

#include <stdint.h>
#include <stdlib.h>

struct pash_extent_node {
    struct pash_extent_node *left;
    struct pash_extent_node *right;
    struct pash_block block;
    size_t span_start;
    size_t span_end;
    size_t widest_gap;
    uint64_t priority;
};

typedef struct pash_extent_node node;

static size_t end_of(const node *at)
{
    return at->block.offset + pash_round_up(at->block.size, PASH_EXTENT_GRAIN);
}

static node *refresh(node *at)
{
    const node *left = at->left;
    const node *right = at->right;
    at->span_start = left ? left->span_start : at->block.offset;
    at->span_end = right ? right->span_end : end_of(at);
    at->widest_gap =
        pash_max(left ? pash_max(left->widest_gap, at->block.offset - left->span_end) : 0,
                 right ? pash_max(right->widest_gap, right->span_start - end_of(at)) : 0);
    return at;
}

static node *join(node *low, node *high)
{
    if (!low || !high)
        return low ? low : high;
    if (low->priority > high->priority) {
        low->right = join(low->right, high);
        return refresh(low);
    }
    high->left = join(low, high->left);
    return refresh(high);
}

static void split(node *at, size_t offset, node **low, node **high)
{
    if (!at) {
        *low = *high = NULL;
    } else if (at->block.offset < offset) {
        split(at->right, offset, &at->right, high);
        *low = refresh(at);
    } else {
        split(at->left, offset, low, &at->left);
        *high = refresh(at);
    }
}

static node *insert(node *at, node *added)
{
    if (!at || added->priority > at->priority) {
        split(at, added->block.offset, &added->left, &added->right);
        return refresh(added);
    }
    node **side = added->block.offset < at->block.offset ? &at->left : &at->right;
    *side = insert(*side, added);
    return refresh(at);
}

static node *detach(node *at, size_t offset, node **found)
{
    if (!at)
        return NULL;
    if (at->block.offset == offset) {
        *found = at;
        return join(at->left, at->right);
    }
    node **side = offset < at->block.offset ? &at->left : &at->right;
    *side = detach(*side, offset, found);
    return refresh(at);
}

struct search {
    size_t size;
    size_t alignment;
    size_t least_gap; /* subtrees whose gaps are all narrower are skipped */
    size_t offset;
};

/* Looks in [start, end), which holds the blocks under `at`. */
static bool first_fit(const node *at, size_t start, size_t end, struct search *search)
{
    if (start >= end)
        return false;
    if (!at) {
        search->offset = pash_round_up(start, search->alignment);
        return search->offset < end && search->size <= end - search->offset;
    }
    const size_t last_gap = end > at->span_end ? end - at->span_end : 0;
    if (pash_max(at->widest_gap, pash_max(at->span_start - start, last_gap)) < search->least_gap)
        return false;
    return first_fit(at->left, start, at->block.offset, search) ||
           first_fit(at->right, end_of(at), end, search);
}

static void free_nodes(node *at)
{
    if (!at)
        return;
    free_nodes(at->left);
    free_nodes(at->right);
    free(at);
}

void pash_extents_init(struct pash_extents *extents, size_t capacity)
{
    *extents = (struct pash_extents){.capacity = capacity};
}

void pash_extents_clear(struct pash_extents *extents)
{
    free_nodes(extents->root);
    pash_extents_init(extents, extents->capacity);
}

bool pash_extents_alloc(struct pash_extents *extents, size_t size, size_t alignment, size_t *offset)
{
    if (size > extents->capacity || alignment > SIZE_MAX / 4)
        return false;
    alignment = pash_max(alignment, PASH_EXTENT_GRAIN);

    /* Gaps that fit at any alignment come first, since trying all the narrower ones is linear. */
    struct search search = {size, alignment, size + alignment - PASH_EXTENT_GRAIN, 0};
    if (!first_fit(extents->root, 0, extents->capacity, &search)) {
        search.least_gap = size;
        if (!first_fit(extents->root, 0, extents->capacity, &search))
            return false;
    }
    node *added = pash_calloc(1, sizeof *added);
    added->block = (struct pash_block){search.offset, size};
    added->priority = pash_scramble(search.offset);
    extents->root = insert(extents->root, added);
    extents->live_blocks++;
    extents->live_bytes += size;
    *offset = search.offset;
    return true;
}

bool pash_extents_free(struct pash_extents *extents, size_t offset)
{
    node *found = NULL;
    extents->root = detach(extents->root, offset, &found);
    if (!found)
        return false;
    extents->live_blocks--;
    extents->live_bytes -= found->block.size;
    free(found);
    return true;
}

static size_t next_start_after(const struct pash_extents *extents, size_t offset)
{
    size_t start = extents->capacity;
    for (const node *at = extents->root; at; at = at->block.offset > offset ? at->left : at->right)
        if (at->block.offset > offset)
            start = at->block.offset;
    return start;
}

bool pash_extents_resize(struct pash_extents *extents, size_t offset, size_t size)
{
    node *found = NULL;
    if (offset >= extents->capacity || size > next_start_after(extents, offset) - offset)
        return false;
    extents->root = detach(extents->root, offset, &found);
    if (!found)
        return false;
    extents->live_bytes += size - found->block.size;
    found->block.size = size;
    extents->root = insert(extents->root, found);
    return true;
}

bool pash_extents_find(const struct pash_extents *extents, size_t offset, struct pash_block *block)
{
    const node *last = NULL;
    for (const node *at = extents->root; at; at = at->block.offset > offset ? at->left : at->right)
        if (at->block.offset <= offset)
            last = at;
    if (last)
        *block = last->block;
    return last != NULL;
}
