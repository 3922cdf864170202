#include "util/handles.h"

#include "util/leak_checker.h"

#include <string.h>
#include <sys/mman.h>

static struct pash_slot *slot_at(const struct pash_handles *table, uint32_t number)
{
    return (void *)(table->objects + (number - 1) * table->object_size);
}

static uint32_t number_of(const struct pash_handles *table, const void *object)
{
    return (uint32_t)((size_t)((const char *)object - table->objects) / table->object_size) + 1;
}

/* A free slot's number, or 0. */
static uint32_t take_number(struct pash_handles *table)
{
    const uint32_t number = table->first_free;
    if (number) {
        table->first_free = slot_at(table, number)->next_free;
        return number;
    }
    if (!table->objects) {
        void *objects = mmap(NULL, table->capacity * table->object_size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (objects == MAP_FAILED)
            return 0;
        table->objects = objects;
    }
    const uint32_t used = atomic_load(&table->used);
    if (used == table->capacity)
        return 0;
    /* In doubling steps, since most of a table is never touched. */
    if ((used & (used + 1)) == 0)
        pash_leaks_scan(slot_at(table, used + 1),
                        pash_min(used + 1, table->capacity - used) * table->object_size);
    /* Pairs with the acquire in pash_handles_find. */
    return atomic_fetch_add_explicit(&table->used, 1, memory_order_release) + 1;
}

void *pash_handles_take(struct pash_handles *table)
{
    (void)pthread_mutex_lock(&table->lock);
    const uint32_t number = take_number(table);
    struct pash_slot *slot = number ? slot_at(table, number) : NULL;
    if (slot) {
        memset(slot + 1, 0, table->object_size - sizeof *slot);
        atomic_store_explicit(&slot->handle,
                              (uintptr_t)slot->generation++ << PASH_HANDLE_SLOT_BITS | number,
                              memory_order_relaxed);
    }
    (void)pthread_mutex_unlock(&table->lock);
    return slot;
}

void pash_handles_give_back(struct pash_handles *table, void *object)
{
    struct pash_slot *slot = object;
    (void)pthread_mutex_lock(&table->lock);
    atomic_store_explicit(&slot->handle, 0, memory_order_relaxed);
    slot->next_free = table->first_free;
    table->first_free = number_of(table, object);
    (void)pthread_mutex_unlock(&table->lock);
}

void *pash_handles_next(struct pash_handles *table, const void *object)
{
    const uint32_t used = atomic_load(&table->used);
    for (uint32_t number = object ? number_of(table, object) + 1 : 1; number <= used; number++)
        if (pash_handle_of(slot_at(table, number)))
            return slot_at(table, number);
    return NULL;
}
