#include "diag/races/replay/access.h"

#include "util/error.h"

#include <stdlib.h>

enum { DEFAULT_CONTEXT = 1 };

static size_t live;

struct pash_access *pash_access_make(const struct pash_access *model)
{
    struct pash_access *access = pash_calloc(1, sizeof *access);

    *access = *model;
    access->holds = 1;
    access->landed = NULL;
    if (access->shows)
        access->shows->holds++;
    live++;
    return access;
}

void pash_access_drop(struct pash_access *access)
{
    while (access && --access->holds == 0) {
        struct pash_access *twin = access->landed;
        pash_snapshot_drop(access->shows);
        free(access);
        live--;
        access = twin;
    }
}

struct pash_access *pash_access_landed(struct pash_access *access)
{
    if (!access->landed) {
        access->landed = pash_access_make(access);
        access->landed->flags &= (uint16_t)~PASH_LOG_OPEN;
    }
    return access->landed;
}

size_t pash_access_bytes(void)
{
    return live * (sizeof(struct pash_access) + sizeof(struct pash_snapshot));
}

/* Private memory may be freed and used again by a thread that knows nothing of this one. */
static bool ended_by(const struct pash_access *access, const struct pash_clock *clock,
                     const struct pash_ending *ending, uint64_t step)
{
    return access->flags & PASH_LOG_TRANSIENT ? ending->step >= step
                                              : pash_knows(clock, ending, step);
}

bool pash_access_has_ended(const struct pash_access *access, const struct pash_clock *clock)
{
    const struct pash_race_path *path = access->path;

    if (!(access->flags & PASH_LOG_OPEN))
        return pash_access_has_begun(access, clock);
    return ended_by(access, clock, &path->context->quiet, access->step) ||
           ended_by(access, clock, &path->quiet, access->step) ||
           (access->request && ended_by(access, clock, access->request, access->request_step)) ||
           (access->flags & PASH_LOG_DELIVERY &&
            pash_knows(clock, &path->delivery, access->step)) ||
           (access->flags & PASH_LOG_SIGNALLED && pash_knows(clock, &path->signal, access->step));
}

static bool are_fenceable(const struct pash_access *earlier, const struct pash_access *later)
{
    return earlier->path == later->path && earlier->flags & later->flags & PASH_LOG_DELIVERY &&
           !((earlier->flags | later->flags) & PASH_LOG_BUFFER);
}

static bool is_fenced(const struct pash_access *earlier, const struct pash_clock *clock)
{
    return pash_knows(clock, &earlier->path->context->fence, earlier->step);
}

bool pash_access_precedes(const struct pash_access *earlier, const struct pash_access *later)
{
    const struct pash_clock *clock = &later->actor->clock;

    if (pash_access_has_ended(earlier, clock))
        return true;
    /* An operation's own parts: it may read its buffer and then write there. */
    if (earlier->flags & PASH_LOG_BUFFER && !(later->flags & PASH_LOG_BUFFER) &&
        earlier->site == later->site && earlier->path == later->path &&
        earlier->step == later->step)
        return true;
    return earlier->path && are_fenceable(earlier, later) && is_fenced(earlier, clock);
}

static const char *remedy_on_one_pe(const struct pash_access *earlier,
                                    const struct pash_access *later)
{
    if (earlier->flags & PASH_LOG_BUFFER)
        return "a non-blocking call uses its buffer until a quiet: quiet its context first";
    if (are_fenceable(earlier, later))
        return "puts and atomics to one PE are not ordered: put a fence between them";
    if (is_fenced(earlier, &later->actor->clock))
        return "a fence orders only one context's puts and atomics to one PE: use a quiet";
    return "the first may be incomplete when it returns: quiet its context before the second";
}

const char *pash_access_remedy(const struct pash_access *earlier, const struct pash_access *later)
{
    if (earlier->atomic && later->atomic)
        return "atomics exclude each other only if they have one type, and contexts whose teams "
               "come "
               "from the same predefined one: make them alike";
    const struct pash_access *reader = earlier->flags & PASH_LOG_WRITES ? later : earlier;
    const bool is_related = pash_access_has_begun(earlier, &later->actor->clock);

    if (!is_related && (earlier->flags | later->flags) & PASH_LOG_WORD &&
        !(reader->flags & (PASH_LOG_CALL | PASH_LOG_WRITES)))
        return "nothing orders them: put a barrier between them; or if the word is a flag, wait "
               "for it or make it volatile";
    if (!(earlier->flags & PASH_LOG_OPEN) || !is_related) {
        if (earlier->actor->pe == later->actor->pe)
            return "nothing orders the two threads: synchronize them, after a quiet";
        return "nothing orders them: put a barrier between them, or a signal and a wait, or use "
               "atomics for both";
    }
    if (earlier->actor->pe == later->actor->pe)
        return remedy_on_one_pe(earlier, later);
    if (later->actor->last_sync == PASH_SYNCED_BY_FLAG)
        return "the flag may pass the data: put a fence before it, or a quiet if they go to "
               "different PEs, or use a put with a signal";
    if (earlier->path->context->key.third != DEFAULT_CONTEXT)
        return "a barrier completes only the default context: quiet this one before it";
    return earlier->flags & PASH_LOG_WRITES
               ? "a sync does not complete puts: use a barrier, or quiet before it"
               : "a sync does not complete gets: use a barrier, or quiet before it";
}
