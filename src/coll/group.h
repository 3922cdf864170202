/* A group is what a collective runs over: a team, or an active set with its pSync. A member's rank
 * is its number in the group.
 *
 * Each member has an area that only others write: a line of signal words, then two banks of cells.
 * A cell is a stamp and a payload. Every collective keeps each member until all have entered it,
 * and consumes all that was sent to that member, so by the time that a bank's turn comes again
 * nobody is using it. */
#ifndef PASH_COLL_GROUP_H
#define PASH_COLL_GROUP_H

#include "transports/operation.h"
#include "util/compiler.h"
#include "util/pe_set.h"

enum {
    PASH_STAMP_BYTES = sizeof(uint64_t),
    PASH_MOST_PAYLOAD = 2048 - PASH_STAMP_BYTES,
    PASH_ALWAYS_INLINE = 256, /* so much travels in cells whenever it fits */
};

struct pash_group {
    struct pash_pe_set pes;
    int rank;

    /* Members in host order: those of host h are at positions host_start[h] to host_start[h + 1],
     * by rank, and the first is the host's leader. */
    int hosts;
    int host;
    int local_count;
    int local_rank;
    int most_local; /* on any host */
    int least_local;
    int *host_start;
    int *ranks; /* by position; NULL when they are the same */

    bool flat;          /* on this host, every member can write to every other */
    bool has_short_way; /* see takes_short_way */
    int radix;          /* of this host's tree */
    int host_cells;     /* in a bank; those for other hosts follow */
    int cells;
    size_t cell_bytes;
    size_t payload;

    bool restores;            /* the area is the user's, and must be left zeroed */
    struct pash_address area; /* this member's */
    uint32_t *area_lines;     /* each area's offset, in cache lines; NULL when they are equal */
    char *own_area;
    char **local_areas; /* by local rank; NULL where one is not to be written directly */

    bool has_sought_landing;
    uint64_t landing; /* its bit, or 0: see landing.h */

    /* Each picks a bank. */
    uint64_t landings_used;
    uint64_t host_rounds;
    uint64_t leader_rounds;
    uint64_t tasks;
};

/* Finds where the members are, and fits cells into an area of at most `most_bytes`. False when out
 * of memory, with nothing to release. */
bool pash_group_plan(struct pash_group *group, const struct pash_pe_set *pes, int rank,
                     size_t most_bytes);
size_t pash_group_area_bytes(const struct pash_group *group);
/* Makes it usable, once `area` and `area_lines` are set. */
void pash_group_attach(struct pash_group *group);
void pash_group_release(struct pash_group *group);

int pash_group_host_of(const struct pash_group *group, int rank);

static inline int pash_group_pe(const struct pash_group *group, int rank)
{
    return pash_pe_set_at(&group->pes, rank);
}

static inline int pash_group_rank_at(const struct pash_group *group, int position)
{
    return group->ranks ? group->ranks[position] : position;
}

static inline int pash_group_leader(const struct pash_group *group, int host)
{
    return pash_group_rank_at(group, group->host_start[host]);
}

static inline int pash_group_local(const struct pash_group *group, int local_rank)
{
    return pash_group_rank_at(group, group->host_start[group->host] + local_rank);
}

/* The host `shift` on from this one, round the ring of them; `shift` may be negative. */
static inline int pash_host_at(const struct pash_group *group, int shift)
{
    return (group->host + group->hosts + shift) % group->hosts;
}

/* How many of `most` hosts there are, counting from number `first`. */
static inline int pash_hosts_from(const struct pash_group *group, int first, int most)
{
    const int left = first < group->hosts ? group->hosts - first : 0;
    return left < most ? left : most;
}

static inline struct pash_address pash_group_area(const struct pash_group *group, int rank,
                                                  size_t offset)
{
    const uint64_t start = group->area_lines ? (uint64_t)group->area_lines[rank] * PASH_CACHE_LINE
                                             : group->area.offset;
    return (struct pash_address){group->area.segment, start + offset};
}

/* The largest power of two that is at most `count`, which is positive. */
static inline int pash_power_below(int count)
{
    return 1 << (31 - __builtin_clz((unsigned)count));
}

/* Whether the PE counts as being on this host; SHMEM_ALGORITHMS can pretend otherwise. */
bool pash_counts_as_neighbour(int pe);

/* Where collectives may load and store a PE's copy, or NULL if they must put and get. */
char *pash_mapped_copy(struct pash_address address, int pe);

#endif
