#include "coll/active_set.h"

#include "coll/landing.h"
#include "core/job/job.h"
#include "util/error.h"
#include "util/hash.h"

#include <stdlib.h>

enum { ROOTS = 1024, FANOUT = 4 };

/* A node of a tree in which the digits of a hash choose the way. */
struct active_set {
    struct active_set *_Atomic children[FANOUT];
    struct pash_group group;
};

/* Entries are only added, so readers need no lock. Two threads never add the same one, since they
 * would be sharing a pSync. */
static struct active_set *_Atomic roots[ROOTS];

static uint64_t hash_of(const struct pash_pe_set *pes, const struct pash_address *area)
{
    return pash_scramble(area->offset ^ area->segment << 56 ^ (uint64_t)pes->start << 16 ^
                         (uint64_t)pes->stride << 28 ^ (uint64_t)pes->size << 40);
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
    const uint64_t hash = hash_of(pes, &area);
    struct active_set *_Atomic *link = &roots[hash % ROOTS];
    struct active_set *added = NULL;
    for (uint64_t digits = hash / ROOTS;; digits /= FANOUT) {
        /* Pairs with the exchange below, which publishes an entry. */
        struct active_set *set = atomic_load_explicit(link, memory_order_acquire);
        if (!set) {
            added = added ? added : create(pes, &area);
            if (atomic_compare_exchange_strong(link, &set, added))
                return &added->group;
        } else if (!added && matches(set, pes, &area)) {
            return &set->group;
        }
        link = &set->children[digits % FANOUT];
    }
}

static void clear(struct active_set *_Atomic *links, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct active_set *set = links[i];
        if (!set)
            continue;
        links[i] = NULL;
        clear(set->children, FANOUT);
        pash_landing_give_back(&set->group);
        pash_group_release(&set->group);
        free(set);
    }
}

void pash_active_sets_clear(void)
{
    clear(roots, ROOTS);
}
