/* A map from three numbers to zeroed objects of one size, for one thread at a time. */
#ifndef PASH_DIAG_RACES_TABLE_H
#define PASH_DIAG_RACES_TABLE_H

#include "util/compiler.h"

#include <stdbool.h>
#include <stdint.h>

/* The first member of every object. */
struct pash_key {
    uint64_t first, second, third;
};

struct pash_table {
    size_t object_size;
    size_t count;
    void *tree;
    struct pash_key *recent[4096];
};

#define PASH_TABLE_OF(type)         \
    {                               \
        .object_size = sizeof(type) \
    }

void *pash_table_search(struct pash_table *table, struct pash_key key, bool adds);

PASH_INLINE struct pash_key **pash_table_recent(struct pash_table *table,
                                                const struct pash_key *key)
{
    const uint64_t mixed = key->first * 331 + key->second * 113 + key->third + (key->third >> 12);
    return &table->recent[mixed % PASH_COUNT(table->recent)];
}

PASH_INLINE void *pash_table_look(struct pash_table *table, struct pash_key key, bool adds)
{
    struct pash_key *recent = *pash_table_recent(table, &key);

    return recent && recent->third == key.third && recent->second == key.second &&
                   recent->first == key.first
               ? recent
               : pash_table_search(table, key, adds);
}

/* NULL if there is none. */
#define pash_table_find(table, ...) pash_table_look(table, __VA_ARGS__, false)
/* Adds one if there is none. */
#define pash_table_get(table, ...) pash_table_look(table, __VA_ARGS__, true)

void pash_table_remove(struct pash_table *table, void *object);
/* Removes each object for which `visit` returns false. */
void pash_table_filter(struct pash_table *table, bool (*visit)(void *object, void *argument),
                       void *argument);

#endif
