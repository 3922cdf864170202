#include "core/segment.h"

#include "core/executable.h"
#include "core/job.h"
#include "core/region.h"
#include "core/space.h"

struct pash_segment pash_segments[PASH_FIXED_SEGMENTS];

bool pash_resolve(const volatile void *address, size_t bytes, struct pash_address *resolved)
{
    size_t offset = 0;
    for (uint64_t id = PASH_SEGMENT_HEAP; id < PASH_SEGMENT_CONTROL; id++)
        if (pash_segment_holds(&pash_segments[id], address, bytes, &offset)) {
            *resolved = (struct pash_address){id, offset};
            return true;
        }
    if (pash_space_resolve(address, bytes, resolved))
        return true;
    const bool is_relocated = pash_executable_is_relocated(address, bytes);
    if (!is_relocated && !pash_executable_is_constant(address, bytes))
        return false;
    offset = (uintptr_t)address - (uintptr_t)pash_segments[PASH_SEGMENT_CONSTANT].base;
    *resolved = (struct pash_address){
        is_relocated || !pash_job.same_constants ? PASH_SEGMENT_READ_ONLY : PASH_SEGMENT_CONSTANT,
        offset};
    return true;
}

static char *base_of(uint64_t id, int pe)
{
    if (PASH_LIKELY(id < PASH_FIXED_SEGMENTS))
        return pash_segments[id].views[pe];
    if (!pash_segment_is_space(id))
        return pe == pash_job.pe ? pash_region_base(id) : NULL;
    const struct pash_space *space = pash_space_of(id);
    return space && space->kind != PASH_SPACE_DEVICE ? pash_space_view(space, pe) : NULL;
}

void *pash_view(struct pash_address address, int pe)
{
    char *base = base_of(address.segment, pe);
    return base ? base + address.offset : NULL;
}

static const struct pash_space *space_of(uint64_t segment)
{
    return PASH_UNLIKELY(pash_segment_is_space(segment)) ? pash_space_of(segment) : NULL;
}

bool pash_segment_is_on(uint64_t segment, int pe)
{
    if (pash_segment_is_space(segment)) {
        const struct pash_space *space = pash_space_of(segment);
        return space && pash_pe_set_index(&space->pes, pe) >= 0;
    }
    return segment == PASH_SEGMENT_HEAP || segment == PASH_SEGMENT_CONTROL ||
           pash_job.peers[pe].image == pash_job.peers[pash_job.pe].image;
}

bool pash_segment_covers(uint64_t segment, const struct pash_pe_set *pes)
{
    const struct pash_space *space = space_of(segment);
    if (space ? space->pes.size == pash_job.npes
              : segment == PASH_SEGMENT_HEAP || pash_job.one_image)
        return true;
    if (space && space->pes.start == pes->start && space->pes.stride == pes->stride &&
        space->pes.list == pes->list && space->pes.size >= pes->size)
        return true;
    for (int i = 0; i < pes->size; i++)
        if (!pash_segment_is_on(segment, pash_pe_set_at(pes, i)))
            return false;
    return true;
}

int pash_segment_first_pe(uint64_t segment)
{
    const struct pash_space *space = space_of(segment);
    return space ? pash_pe_set_at(&space->pes, 0) : 0;
}

bool pash_segment_is_device(uint64_t segment)
{
    const struct pash_space *space = space_of(segment);
    return space && space->kind == PASH_SPACE_DEVICE;
}

bool pash_segment_keeps_alignment(uint64_t segment, size_t alignment)
{
    const struct pash_space *space = space_of(segment);
    return !space || !(space->skew & (alignment - 1));
}
