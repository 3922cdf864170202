#include "util/radix.h"

#include "util/error.h"

#include <stdlib.h>

enum { DIGIT_BITS = 4, FANOUT = 1 << DIGIT_BITS };

struct pash_radix_node {
    unsigned occupied; /* a bit for each child that leads to a value */
    void *children[FANOUT];
};

typedef struct pash_radix_node node;

static unsigned digit_of(uint64_t key, unsigned shift)
{
    return (unsigned)(key >> shift) % FANOUT;
}

static uint64_t greatest_key(const struct pash_radix *map)
{
    return ((uint64_t)FANOUT << map->shift) - 1;
}

void pash_radix_put(struct pash_radix *map, uint64_t key, void *value)
{
    if (!map->root)
        map->root = pash_calloc(1, sizeof(node));
    for (; key > greatest_key(map); map->shift += DIGIT_BITS) {
        node *taller = pash_calloc(1, sizeof *taller);
        *taller = (node){map->root->occupied != 0, {map->root}};
        map->root = taller;
    }
    node *at = map->root;
    for (unsigned shift = map->shift;; shift -= DIGIT_BITS) {
        const unsigned digit = digit_of(key, shift);
        at->occupied |= 1U << digit;
        if (shift == 0) {
            at->children[digit] = value;
            return;
        }
        if (!at->children[digit])
            at->children[digit] = pash_calloc(1, sizeof(node));
        at = at->children[digit];
    }
}

static void *remove_under(node *at, unsigned shift, uint64_t key)
{
    const unsigned digit = digit_of(key, shift);
    if (!(at->occupied >> digit & 1))
        return NULL;
    node *child = at->children[digit];
    void *value = shift == 0 ? child : remove_under(child, shift - DIGIT_BITS, key);
    if (shift == 0 || !child->occupied)
        at->occupied &= ~(1U << digit);
    return value;
}

void *pash_radix_remove(struct pash_radix *map, uint64_t key)
{
    return map->root && key <= greatest_key(map) ? remove_under(map->root, map->shift, key) : NULL;
}

static void *floor_under(const node *at, unsigned shift, uint64_t key)
{
    const unsigned own = digit_of(key, shift);
    for (unsigned candidates = at->occupied & ((2U << own) - 1); candidates;) {
        const unsigned digit = 31 - (unsigned)__builtin_clz(candidates);
        void *value = shift == 0 ? at->children[digit]
                                 : floor_under(at->children[digit], shift - DIGIT_BITS,
                                               digit == own ? key : UINT64_MAX);
        if (value)
            return value;
        candidates &= ~(1U << digit);
    }
    return NULL;
}

void *pash_radix_floor(const struct pash_radix *map, uint64_t key)
{
    return map->root
               ? floor_under(map->root, map->shift, key > greatest_key(map) ? UINT64_MAX : key)
               : NULL;
}

static void free_under(node *at, unsigned shift)
{
    for (unsigned digit = 0; at && shift > 0 && digit < FANOUT; digit++)
        free_under(at->children[digit], shift - DIGIT_BITS);
    free(at);
}

void pash_radix_clear(struct pash_radix *map)
{
    free_under(map->root, map->shift);
    *map = (struct pash_radix){0};
}
