/* A quicker member may write a pSync before its owner can look at it. So collectives use a stand-in
 * in the library's memory, and the user's array must hold SHMEM_SYNC_VALUE at all times. */
#include "diag/check/psync.h"

#include "coll/stand_ins.h"
#include "diag/check/bounds.h"
#include "diag/remote.h"
#include "diag/symbols/variables.h"
#include "util/error.h"

#include <inttypes.h>
#include <string.h>

/* A pSync that finds no stand-in goes unchecked. */
enum { STAND_INS = 2048, FEW_MEMBERS = 16 };

/* The first line of one. */
struct stand_in {
    _Atomic uint64_t claim; /* the set that is using this PE's copy, or 0 */
};

/* This PE's private knowledge of one. */
struct psync {
    atomic_bool is_taken;
    const void *array;
    uint64_t set;   /* the last to use it */
    bool is_reused; /* at once, by this call */
    bool was_barrier;
    uint64_t last_call; /* of the thread that used it last */
};

/* Set at the start. But for its atomics, a known pSync belongs to the thread that took it. */
static struct {
    struct pash_stand_ins stand_ins;
    struct psync *known;
    atomic_bool has_warned;
} psyncs;

static PASH_THREAD_LOCAL struct psync *taken; /* by the current routine */

void pash_psync_start(void)
{
    pash_stand_ins_start(&psyncs.stand_ins, STAND_INS);
    psyncs.known = pash_calloc(STAND_INS, sizeof *psyncs.known);
}

static struct pash_address stand_in_of(const struct psync *psync)
{
    return pash_stand_in_at(&psyncs.stand_ins, (size_t)(psync - psyncs.known));
}

static struct psync *look_up(struct pash_address array)
{
    const size_t index = pash_stand_in_find(&psyncs.stand_ins, array);
    return index == SIZE_MAX ? NULL : &psyncs.known[index];
}

static void inspect(const void *array, const void *contents, int pe)
{
    static const char zeros[PASH_PSYNC_BYTES];
    char name[128];
    int64_t value = 0;
    size_t index = 0;

    if (memcmp(contents, zeros, sizeof zeros) == 0)
        return;
    while (memcpy(&value, (const char *)contents + index * sizeof value, sizeof value),
           !value && index + 1 < sizeof zeros / sizeof value)
        index++;
    pash_fatal("pSync %s is not initialized on PE %d: element %zu is %" PRId64
               "; set every element "
               "to SHMEM_SYNC_VALUE on every member, then synchronize before its first use",
               pash_name_address(array, name, sizeof name), pe, index, value);
}

/* A member that initializes it late would wipe out what the others had written. */
static void inspect_next(const struct pash_pe_set *members, struct pash_address array)
{
    char contents[PASH_PSYNC_BYTES];
    const int next =
        pash_pe_set_at(members, (pash_pe_set_index(members, pash_job.pe) + 1) % members->size);
    pash_remote_read(next, contents, array, sizeof contents);
    inspect(pash_view(array, pash_job.pe), contents, next);
}

static uint64_t pack(const struct pash_pe_set *set)
{
    return (uint64_t)set->start << 34 | (uint64_t)set->size << 5 |
           (uint64_t)__builtin_ctz((unsigned)set->stride);
}

/* Each member claims before it joins the collective, so no claim comes after the owner has left. */
static void claim(const struct psync *psync, int pe, uint64_t set)
{
    char name[128];
    const uint64_t other = pash_fetch_word(pe, stand_in_of(psync), PASH_AMO_COMPARE_SWAP, set, 0);
    if (other && other != set)
        pash_fatal("pSync %s is still in use on PE %d, by a collective on the active set (%d, %d, "
                   "%d); use another pSync, or synchronize the PEs of both sets in between",
                   pash_name_address(psync->array, name, sizeof name), pe, (int)(other >> 34),
                   (int)(other & 31), (int)(other >> 5 & ((1U << 29) - 1)));
}

static bool is_only_caller(void)
{
    const bool alone = !pash_callers_lock()->next;
    pash_callers_unlock();
    return alone;
}

/* Their stand-ins are apart, so only here does such a program run for sure. */
static void warn_of_overlap(const char *array, const struct pash_caller *caller)
{
    static PASH_THREAD_LOCAL uintptr_t previous;
    static PASH_THREAD_LOCAL uint64_t previous_call;
    const uintptr_t start = (uintptr_t)array;
    const size_t distance = pash_max(start, previous) - pash_min(start, previous);
    char name[128];

    if (previous_call + 1 == caller->calls && distance > 0 && distance < PASH_PSYNC_BYTES &&
        !atomic_exchange(&psyncs.has_warned, true))
        pash_warn("pSync %s starts %zu bytes from that of the previous call, so they overlap; give "
                  "each SHMEM_SYNC_SIZE elements of its own",
                  pash_name_address(array, name, sizeof name), distance);
    previous = start;
    previous_call = caller->calls;
}

void pash_psync_take(const struct pash_pe_set *members, struct pash_address *address)
{
    const struct pash_address array = *address;
    const struct pash_caller *caller = pash_caller();
    const void *own = pash_view(array, pash_job.pe);
    const uint64_t set = pack(members);
    char name[128];

    if (taken && taken->array == own) { /* a routine made of several collectives */
        *address = stand_in_of(taken);
        return;
    }
    pash_bounds_check("pSync", own, PASH_PSYNC_BYTES);
    warn_of_overlap(own, caller);
    struct psync *psync = look_up(array);
    if (!psync)
        return;
    if (atomic_exchange(&psync->is_taken, true))
        pash_fatal(
            "pSync %s is still in use by another thread of this PE; give each thread its own",
            pash_name_address(own, name, sizeof name));
    taken = psync;
    psync->array = own;
    inspect(own, own, pash_job.pe);

    const bool is_new = psync->set != set;
    if (is_new)
        inspect_next(members, array);
    claim(psync, pash_job.pe, set);
    for (int i = 0; i < members->size && (is_new || members->size <= FEW_MEMBERS); i++)
        if (is_new || pash_is_neighbour(pash_pe_set_at(members, i)))
            claim(psync, pash_pe_set_at(members, i), set);
    psync->set = set;
    psync->is_reused = !is_new && members->size > 1 && members->start == pash_job.pe &&
                       psync->last_call + 1 == caller->calls;
    psync->last_call = caller->calls;
    *address = stand_in_of(psync);
}

/* This library copes with it, but the standard allows it of barriers alone. */
void pash_psync_note_call(bool is_barrier)
{
    struct psync *psync = taken;
    char name[128];

    if (!psync)
        return;
    if (psync->is_reused && !(is_barrier && psync->was_barrier) && !psyncs.has_warned &&
        is_only_caller() && !atomic_exchange(&psyncs.has_warned, true))
        pash_warn("pSync %s may be still in use on other PEs, by the previous call; alternate "
                  "between two, or synchronize in between",
                  pash_name_address(psync->array, name, sizeof name));
    psync->was_barrier = is_barrier;
}

void pash_psync_give_back(struct pash_caller *caller)
{
    (void)caller;
    if (!taken)
        return;
    struct stand_in *stand_in = pash_view(stand_in_of(taken), pash_job.pe);
    stand_in->claim = 0;
    taken->is_taken = false;
    taken = NULL;
}
