/* An ordered map from numbers to pointers, whose calls take the same time however full it is. */
#ifndef PASH_UTIL_RADIX_H
#define PASH_UTIL_RADIX_H

#include <stdint.h>

struct pash_radix_node;

/* All zeros is an empty map. */
struct pash_radix {
    struct pash_radix_node *root;
    unsigned shift; /* of the root's digit */
};

/* `value` is not NULL, and `key` is below 2^60. */
void pash_radix_put(struct pash_radix *map, uint64_t key, void *value);
/* Returns the value, or NULL if there was none. Nodes are kept for reuse until the map is cleared.
 */
void *pash_radix_remove(struct pash_radix *map, uint64_t key);
/* The value of the greatest key that is at most `key`, or NULL. */
void *pash_radix_floor(const struct pash_radix *map, uint64_t key);
void pash_radix_clear(struct pash_radix *map);

#endif
