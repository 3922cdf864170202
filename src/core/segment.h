/* Symmetric memory: turning a local address into a (segment, offset), and that into a pointer to a
 * neighbour's copy. */
#ifndef PASH_CORE_SEGMENT_H
#define PASH_CORE_SEGMENT_H

#include "transports/operation.h"
#include "util/compiler.h"
#include "util/pe_set.h"

enum {
    PASH_SEGMENT_HEAP,
    PASH_SEGMENT_STATIC, /* the first of up to PASH_STATIC_SEGMENTS */
    PASH_STATIC_SEGMENTS = 4,
    PASH_SEGMENT_CONTROL = PASH_SEGMENT_STATIC + PASH_STATIC_SEGMENTS, /* the library's own */
    /* The executable's read-only data that is the same on every PE, so every view is our own. */
    PASH_SEGMENT_CONSTANT,
    /* The rest of it, which relocation or another build may make differ. No neighbour maps it. */
    PASH_SEGMENT_READ_ONLY,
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

/* The other segments: a space has the same id on every member, and a region's id means something
 * only to its own PE. */
#define PASH_SEGMENT_SPACE_BIT (UINT64_C(1) << 63)

static inline bool pash_segment_is_space(uint64_t segment)
{
    return segment & PASH_SEGMENT_SPACE_BIT;
}

static inline bool pash_segment_is_read_only(uint64_t segment)
{
    return segment == PASH_SEGMENT_CONSTANT || segment == PASH_SEGMENT_READ_ONLY;
}

/* False unless the whole range lies in one symmetric segment of the user's. */
bool pash_resolve(const volatile void *address, size_t bytes, struct pash_address *resolved);

/* Where that PE's copy is mapped in this process, or NULL. This PE's own always is, but for
 * device memory. */
void *pash_view(struct pash_address address, int pe);

/* Whether the PE has this segment at all: static data is symmetric only within one executable,
 * and a space within its team. */
bool pash_segment_is_on(uint64_t segment, int pe);
/* The same for each of a set of PEs that includes this one. */
bool pash_segment_covers(uint64_t segment, const struct pash_pe_set *pes);
/* A PE that has it, the same on all that do, if it is a space; else 0. */
int pash_segment_first_pe(uint64_t segment);

/* Whether it is GPU memory, which the CPU cannot touch. */
bool pash_segment_is_device(uint64_t segment);

/* Whether an address that is aligned here is so on every PE: the buffers of a space need not be
 * aligned alike. */
bool pash_segment_keeps_alignment(uint64_t segment, size_t alignment);

static inline struct pash_address pash_address_add(struct pash_address address, size_t bytes)
{
    address.offset += bytes;
    return address;
}

#endif
