/* Objects behind the user's opaque handles. A handle is a slot number and that slot's generation,
 * so a wild or stale handle is refused rather than followed. Slots never move or get unmapped. */
#ifndef PASH_UTIL_HANDLES_H
#define PASH_UTIL_HANDLES_H

#include "util/compiler.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

enum { PASH_HANDLE_SLOT_BITS = 24 };

/* The first member of every object in a table. */
struct pash_slot {
    _Atomic uintptr_t handle; /* 0 while free */
    uint32_t generation;
    uint32_t next_free;
};

struct pash_handles {
    size_t object_size;
    uint32_t capacity;
    _Atomic uint32_t used; /* slots 1 to used have been handed out at some time */
    uint32_t first_free;
    char *objects;
    pthread_mutex_t lock;
};

/* Costs address space alone until used; `most` is below 1 << PASH_HANDLE_SLOT_BITS. */
#define PASH_HANDLES_INIT(type, most)                                                      \
    {                                                                                      \
        .object_size = sizeof(type), .capacity = (most), .lock = PTHREAD_MUTEX_INITIALIZER \
    }

/* A zeroed object with a fresh handle, or NULL. A table's first handles are 1, 2, 3 ... */
void *pash_handles_take(struct pash_handles *table);
void pash_handles_give_back(struct pash_handles *table, void *object);

/* The live object after `object` (NULL: the first), or NULL. */
void *pash_handles_next(struct pash_handles *table, const void *object);

static inline uintptr_t pash_handle_of(const struct pash_slot *slot)
{
    return atomic_load_explicit(&slot->handle, memory_order_relaxed);
}

/* The live object with this handle, or NULL. */
static inline void *pash_handles_find(struct pash_handles *table, uintptr_t handle)
{
    const uint32_t index = (uint32_t)(handle & ((1U << PASH_HANDLE_SLOT_BITS) - 1)) - 1;
    /* Pairs with the release in pash_handles_take, which publishes `objects`. */
    if (index >= atomic_load_explicit(&table->used, memory_order_acquire))
        return NULL;
    struct pash_slot *slot = (void *)(table->objects + index * table->object_size);
    return pash_handle_of(slot) == handle ? slot : NULL;
}

#endif
