#include "core/segment.h"

#include "core/executable.h"
#include "core/job.h"

struct pash_segment pash_segments[PASH_FIXED_SEGMENTS];

bool pash_resolve(const volatile void *address, size_t bytes, struct pash_address *resolved)
{
    size_t offset = 0;
    for (uint64_t id = PASH_SEGMENT_HEAP; id < PASH_SEGMENT_CONTROL; id++)
        if (pash_segment_holds(&pash_segments[id], address, bytes, &offset)) {
            *resolved = (struct pash_address){id, offset};
            return true;
        }
    if (!pash_executable_is_constant(address, bytes))
        return false;
    offset = (uintptr_t)address - (uintptr_t)pash_segments[PASH_SEGMENT_CONSTANT].base;
    *resolved = (struct pash_address){PASH_SEGMENT_CONSTANT, offset};
    return true;
}

void *pash_view(struct pash_address address, int pe)
{
    const struct pash_segment *segment = &pash_segments[address.segment];
    char *base = address.segment == PASH_SEGMENT_CONSTANT ? segment->base : segment->views[pe];
    return base ? base + address.offset : NULL;
}

bool pash_segment_is_on(uint64_t segment, int pe)
{
    return segment == PASH_SEGMENT_HEAP || segment == PASH_SEGMENT_CONTROL ||
           pash_job.peers[pe].image == pash_job.peers[pash_job.pe].image;
}
