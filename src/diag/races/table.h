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
    struct pash_key *recent[1024];
};

#define PASH_TABLE_OF(type)         \
    {                               \
        .object_size = sizeof(type) \
    }

/* NULL if there is none. */
void *pash_table_find(struct pash_table *table, struct pash_key key);
/* Adds one if there is none. */
void *pash_table_get(struct pash_table *table, struct pash_key key);
void pash_table_remove(struct pash_table *table, void *object);
/* Removes each object for which `visit` returns false. */
void pash_table_filter(struct pash_table *table, bool (*visit)(void *object, void *argument),
                       void *argument);

#endif
