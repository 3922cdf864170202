/* An access, without its bytes, and the rules by which one ends before another begins. */
#ifndef PASH_DIAG_RACES_REPLAY_ACCESS_H
#define PASH_DIAG_RACES_REPLAY_ACCESS_H

#include "diag/races/log.h"
#include "diag/races/replay/clock.h"
#include "diag/races/table.h"

/* A way for operations to end: its component, and the last step that it has really covered. */
struct pash_ending {
    uint32_t component;
    uint64_t step;
};

/* Its operations take the current step, which each fence, quiet and signal moves on. */
struct pash_race_context {
    struct pash_key key;
    uint64_t step;
    struct pash_ending quiet, fence;
    struct pash_record *fetches; /* non-blocking ones, which see at the quiet */
    size_t fetch_count;
};

/* A context's operations to one PE. */
struct pash_race_path {
    struct pash_key key;
    struct pash_race_context *context;
    struct pash_ending quiet;
    struct pash_ending delivery; /* a write from behind a fence was seen */
    struct pash_ending signal;   /* a put's signal was seen */
};

enum pash_last_sync { PASH_SYNCED_BY_FLAG, PASH_SYNCED_BY_SYNC, PASH_SYNCED_BY_BARRIER };

/* A thread. */
struct pash_actor {
    struct pash_key key;
    int pe;
    uint32_t component;
    struct pash_clock clock;
    struct pash_snapshot *shown; /* of `clock` as it is, if one was taken */
    enum pash_last_sync last_sync;
    struct pash_access *recent[16]; /* by site, to be shared */
    struct pash_record last_poll;
};

struct pash_access {
    size_t holds;
    struct pash_actor *actor;
    uint64_t tick; /* the actor's, as it began */
    struct pash_race_path *path;
    uint64_t step;
    struct pash_ending *request;
    uint64_t request_step;
    struct pash_snapshot *shows; /* to whoever sees it; or NULL */
    struct pash_access *landed;  /* its twin for the bytes that were seen */
    uint64_t judged_for;         /* the shadow's: the last record that met it, and its verdict */
    bool is_superseded;
    uint32_t site;
    uint16_t flags; /* enum pash_record_flags */
    uint8_t atomic;
};

/* A copy with one hold. */
struct pash_access *pash_access_make(const struct pash_access *model);
/* Takes NULL too. */
void pash_access_drop(struct pash_access *access);
/* What a write becomes once it has been seen: one that ended as it began. */
struct pash_access *pash_access_landed(struct pash_access *access);
size_t pash_access_bytes(void);

PASH_INLINE bool pash_knows(const struct pash_clock *clock, const struct pash_ending *ending,
                            uint64_t step)
{
    return pash_clock_at(clock, ending->component) >= step;
}

static inline bool pash_access_has_begun(const struct pash_access *access,
                                         const struct pash_clock *clock)
{
    return pash_clock_at(clock, access->actor->component) >= access->tick;
}

bool pash_access_has_ended(const struct pash_access *access, const struct pash_clock *clock);
/* `later` is beginning. */
bool pash_access_precedes(const struct pash_access *earlier, const struct pash_access *later);

PASH_INLINE bool pash_accesses_conflict(const struct pash_access *one,
                                        const struct pash_access *other)
{
    const unsigned either = one->flags | other->flags;

    return either & PASH_LOG_WRITES && !(either & PASH_LOG_NO_RACES) &&
           !(one->atomic && one->atomic == other->atomic) &&
           (either & PASH_LOG_CALL || one->actor->pe != other->actor->pe);
}

/* What would most likely order the two. */
const char *pash_access_remedy(const struct pash_access *earlier, const struct pash_access *later);

#endif
