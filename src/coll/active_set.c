#include "coll/active_set.h"

#include "core/job.h"
#include "util/error.h"

#include <stdlib.h>

enum { BUCKET_BITS = 10 };

struct active_set {
    struct active_set *next;
    struct pash_group group;
};

/* Entries are only added, so readers need no lock. Two threads never add the same one, since they
 * would be sharing a pSync. */
static struct active_set *_Atomic buckets[1 << BUCKET_BITS];

static size_t bucket_of(const struct pash_pe_set *pes, const struct pash_address *area)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    const uint64_t key = area->offset ^ area->segment << 56 ^ (uint64_t)pes->start << 16 ^
                         (uint64_t)pes->stride << 28 ^ (uint64_t)pes->size << 40;
    return (size_t)(key * golden_ratio >> (64 - BUCKET_BITS));
}

static bool matches(const struct active_set *set, const struct pash_pe_set *pes,
                    const struct pash_address *area)
{
    const struct pash_pe_set *known = &set->group.pes;
    return set->group.area.offset == area->offset && set->group.area.segment == area->segment &&
           known->start == pes->start && known->stride == pes->stride && known->size == pes->size;
}

static struct active_set *create(const struct pash_pe_set *pes, const struct pash_address *area)
{
    struct active_set *set = pash_calloc(1, sizeof *set);
    if (!pash_group_plan(&set->group, pes, pash_pe_set_index(pes, pash_job.pe),
                         PASH_PSYNC_AREA_BYTES))
        pash_fatal("no private memory is left to describe %d PEs; free some", pes->size);
    set->group.restores = true;
    set->group.area = *area;
    pash_group_attach(&set->group);
    return set;
}

struct pash_group *pash_active_set(const struct pash_pe_set *pes, const struct pash_address *psync)
{
    /* Some programs alternate between pSync and pSync + 1. They mostly share a line, and so a
     * group. */
    const struct pash_address area = {psync->segment,
                                      pash_round_up(psync->offset + 1, PASH_CACHE_LINE)};
    struct active_set *_Atomic *bucket = &buckets[bucket_of(pes, &area)];
    /* Pairs with the exchange below, which publishes an entry. */
    struct active_set *first = atomic_load_explicit(bucket, memory_order_acquire);
    for (struct active_set *set = first; set; set = set->next)
        if (matches(set, pes, &area))
            return &set->group;
    struct active_set *set = create(pes, &area);
    do
        set->next = first;
    while (!atomic_compare_exchange_weak(bucket, &first, set));
    return &set->group;
}

void pash_active_sets_clear(void)
{
    for (size_t bucket = 0; bucket < PASH_COUNT(buckets); bucket++) {
        struct active_set *set = atomic_load(&buckets[bucket]);
        if (set)
            atomic_store(&buckets[bucket], NULL);
        while (set) {
            struct active_set *next = set->next;
            pash_group_release(&set->group);
            free(set);
            set = next;
        }
    }
}
