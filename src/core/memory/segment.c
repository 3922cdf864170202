#include "core/memory/segment.h"

#include "core/job/job.h"

struct pash_segment pash_segments[PASH_FIXED_SEGMENTS];
struct pash_added_segments pash_added_segments;

bool pash_resolve(const volatile void *address, size_t bytes, struct pash_address *resolved)
{
    size_t offset = 0;
    for (uint64_t id = PASH_SEGMENT_HEAP; id < PASH_SEGMENT_CONTROL; id++)
        if (pash_segment_holds(&pash_segments[id], address, bytes, &offset)) {
            *resolved = (struct pash_address){id, offset};
            return true;
        }
    if (pash_added_segments.resolve && pash_added_segments.resolve(address, bytes, resolved))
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

void *pash_view(struct pash_address address, int pe)
{
    char *base = PASH_LIKELY(address.segment < PASH_FIXED_SEGMENTS)
                     ? pash_segments[address.segment].views[pe]
                     : pash_added_segments.base(address.segment, pe);
    return base ? base + address.offset : NULL;
}

/* All zeros unless it is a team's. */
static struct pash_team_segment describe(uint64_t id)
{
    struct pash_team_segment segment = {0};
    if (PASH_UNLIKELY(pash_segment_is_of_team(id)))
        (void)pash_added_segments.describe(id, &segment);
    return segment;
}

bool pash_segment_is_on(uint64_t segment, int pe)
{
    if (pash_segment_is_of_team(segment)) {
        const struct pash_pe_set *members = describe(segment).pes;
        return members && pash_pe_set_index(members, pe) >= 0;
    }
    return segment == PASH_SEGMENT_HEAP || segment == PASH_SEGMENT_CONTROL ||
           pash_job.peers[pe].image == pash_job.peers[pash_job.pe].image;
}

bool pash_segment_covers(uint64_t segment, const struct pash_pe_set *pes)
{
    const struct pash_pe_set *members = describe(segment).pes;
    if (members ? members->size == pash_job.npes
                : segment == PASH_SEGMENT_HEAP || pash_job.one_image)
        return true;
    if (members && members->start == pes->start && members->stride == pes->stride &&
        members->list == pes->list && members->size >= pes->size)
        return true;
    for (int i = 0; i < pes->size; i++)
        if (!pash_segment_is_on(segment, pash_pe_set_at(pes, i)))
            return false;
    return true;
}

int pash_segment_first_pe(uint64_t segment)
{
    const struct pash_pe_set *members = describe(segment).pes;
    return members ? pash_pe_set_at(members, 0) : 0;
}

bool pash_segment_is_device(uint64_t segment)
{
    return describe(segment).is_device;
}

bool pash_segment_keeps_alignment(uint64_t segment, size_t alignment)
{
    return !(describe(segment).skew & (alignment - 1));
}
