/* Symmetric memory: turning a local address into a (segment, offset), and that into a pointer to a
 * neighbour's copy. */
#ifndef PASH_CORE_SEGMENT_H
#define PASH_CORE_SEGMENT_H

#include "transports/operation.h"
#include "util/compiler.h"

enum {
    PASH_SEGMENT_HEAP,
    PASH_SEGMENT_STATIC, /* the first of up to PASH_STATIC_SEGMENTS */
    PASH_STATIC_SEGMENTS = 4,
    PASH_SEGMENT_CONTROL = PASH_SEGMENT_STATIC + PASH_STATIC_SEGMENTS, /* the library's own */
    /* The executable's read-only data. It is the same on every PE, so every view is our own. */
    PASH_SEGMENT_CONSTANT,
};

struct pash_segment {
    char *base;
    _Atomic size_t size; /* the heap's grows while other threads look */
    char **views;        /* by PE: where its copy is mapped here, or NULL */
};

extern PASH_HIDDEN struct pash_segment pash_segments[PASH_FIXED_SEGMENTS];

/* Whether all of [address, address + bytes) lies in the segment, and at what offset. */
PASH_INLINE bool pash_segment_holds(const struct pash_segment *segment,
                                    const volatile void *address, size_t bytes, size_t *offset)
{
    const size_t size = atomic_load_explicit(&segment->size, memory_order_relaxed);
    *offset = (uintptr_t)address - (uintptr_t)segment->base;
    return *offset < size && bytes <= size - *offset;
}

/* False unless the whole range lies in one segment of the user's. */
bool pash_resolve(const volatile void *address, size_t bytes, struct pash_address *resolved);

/* Where that PE's copy is mapped in this process, or NULL. This PE's own always is. */
void *pash_view(struct pash_address address, int pe);

/* Whether the PE has this segment at all: static data is symmetric only within one executable. */
bool pash_segment_is_on(uint64_t segment, int pe);

static inline struct pash_address pash_address_add(struct pash_address address, size_t bytes)
{
    address.offset += bytes;
    return address;
}

#endif
