#include "diag/races/replay/replay.h"

#include "diag/races/replay/report.h"
#include "diag/races/replay/shadow.h"
#include "transports/transport.h"
#include "util/error.h"
#include "util/settings.h"

#include <stdlib.h>

enum { MOST_FETCHES = 1024, RECORDS_PER_WEIGHING = 256 };
enum { REQUESTS = 1, MEETING_OF_REQUEST };

/* A lock, a key between threads, or a collective. */
struct junction {
    struct pash_key key;
    struct pash_clock clock;
    uint64_t departures;
};

/* What a PE has one of, for some number. */
struct slot {
    struct pash_key key;
    struct pash_ending ending;
    struct pash_record arrival;
};

static struct pash_table actors = PASH_TABLE_OF(struct pash_actor);
static struct pash_table contexts = PASH_TABLE_OF(struct pash_race_context);
static struct pash_table paths = PASH_TABLE_OF(struct pash_race_path);
static struct pash_table junctions = PASH_TABLE_OF(struct junction);
static struct pash_table meetings = PASH_TABLE_OF(struct junction);
static struct pash_table slots = PASH_TABLE_OF(struct slot);

static struct pash_actor *actor_of(int pe, uint16_t thread)
{
    struct pash_actor *actor = pash_table_get(&actors, (struct pash_key){(uint64_t)pe, 0, thread});

    if (!actor->component) {
        actor->pe = pe;
        pash_clock_raise(&actor->clock, &actor->component, 1);
    }
    return actor;
}

static struct pash_race_context *context_of(const struct pash_actor *actor, uint32_t number)
{
    struct pash_race_context *context =
        pash_table_get(&contexts, (struct pash_key){(uint64_t)actor->pe, 0, number});

    context->step += !context->step;
    return context;
}

static struct pash_race_path *path_of(const struct pash_actor *actor, uint32_t context, int target)
{
    struct pash_race_path *path =
        pash_table_get(&paths, (struct pash_key){(uint64_t)actor->pe, context, (uint64_t)target});

    if (!path->context)
        path->context = context_of(actor, context);
    return path;
}

static struct slot *slot_of(const struct pash_actor *actor, uint64_t kind, uint64_t number)
{
    return pash_table_get(&slots, (struct pash_key){(uint64_t)actor->pe, kind, number});
}

/* Clocks */

static uint64_t tick_of(const struct pash_actor *actor)
{
    return pash_clock_at(&actor->clock, actor->component);
}

/* Before it does or learns what those who saw its last snapshot must not be taken to know. So a
 * tick of an actor stands for all that it knew then. */
static void move_on(struct pash_actor *actor)
{
    if (!actor->shown)
        return;
    pash_snapshot_drop(actor->shown);
    actor->shown = NULL;
    pash_clock_raise(&actor->clock, &actor->component, tick_of(actor) + 1);
}

static struct pash_snapshot *show(struct pash_actor *actor)
{
    if (!actor->shown)
        actor->shown = pash_snapshot_take(&actor->clock);
    return actor->shown;
}

static void join(struct pash_actor *actor, const struct pash_clock *other)
{
    move_on(actor);
    pash_clock_join(&actor->clock, other);
}

static void learn(struct pash_actor *actor, struct pash_ending *ending, uint64_t step)
{
    if (step == 0 || pash_knows(&actor->clock, ending, step))
        return;
    move_on(actor);
    pash_clock_raise(&actor->clock, &ending->component, step);
    ending->step = pash_max(ending->step, step);
}

static void learn_of_fenced(struct pash_actor *actor, struct pash_race_path *path,
                            const struct pash_clock *issuers)
{
    const struct pash_race_context *context = path->context;
    const uint64_t fenced = pash_clock_at(issuers, context->fence.component);

    if (!pash_knows(&actor->clock, &context->quiet, fenced))
        learn(actor, &path->delivery, fenced);
}

static void follow(struct pash_actor *observer, const struct pash_access *write)
{
    if (!pash_access_has_begun(write, &observer->clock)) {
        join(observer, &write->shows->clock);
        observer->last_sync = PASH_SYNCED_BY_FLAG;
    }
    if (!write->path)
        return;
    learn_of_fenced(observer, write->path, &write->shows->clock);
    if (write->flags & PASH_LOG_SIGNAL)
        learn(observer, &write->path->signal, write->step);
}

static void observe(struct pash_actor *actor, const struct pash_record *record)
{
    pash_shadow_observe(record, actor, follow);
    /* An atomic that has fetched has also let through what was fenced before it. */
    if (record->flags & PASH_LOG_DELIVERY && !(record->flags & PASH_LOG_OPEN))
        learn_of_fenced(actor, path_of(actor, record->context, record->target), &actor->clock);
}

/* Accesses */

static bool is_same(const struct pash_access *one, const struct pash_access *other)
{
    return one->site == other->site && one->tick == other->tick && one->flags == other->flags &&
           one->path == other->path && one->step == other->step && one->shows == other->shows &&
           one->request == other->request && one->request_step == other->request_step &&
           one->atomic == other->atomic;
}

/* A loop's accesses share one, so that their bytes merge. */
static struct pash_access *describe(struct pash_actor *actor, const struct pash_record *record)
{
    struct pash_access model = {
        .actor = actor, .site = record->site, .flags = record->flags, .atomic = record->atomic};

    if (!(record->flags & PASH_LOG_OPEN))
        move_on(actor);
    model.tick = tick_of(actor);
    model.shows = record->flags & PASH_LOG_RELEASES ? show(actor) : NULL;
    if (record->flags & PASH_LOG_OPERATION) {
        model.path = path_of(actor, record->context, record->target);
        model.step = model.path->context->step;
    }
    if (record->request) {
        model.request = &slot_of(actor, REQUESTS, record->request)->ending;
        model.request_step = model.request->step + 1;
    }
    const size_t hash =
        2 * (record->site + 3 * (size_t)record->target) + !!(record->flags & PASH_LOG_BUFFER);
    struct pash_access **recent = &actor->recent[hash % PASH_COUNT(actor->recent)];
    if (!*recent || !is_same(*recent, &model)) {
        pash_access_drop(*recent);
        *recent = pash_access_make(&model);
    }
    return *recent;
}

static void note_poll(struct pash_actor *actor, const struct pash_record *get)
{
    const struct pash_record *last = &actor->last_poll;

    if (last->site == get->site && last->pe == get->pe &&
        last->address.offset == get->address.offset &&
        last->address.segment == get->address.segment)
        pash_race_site_polls(get->site);
    actor->last_poll = *get;
}

static void see_at_quiet(struct pash_race_context *context, const struct pash_record *fetch)
{
    if (!context->fetches)
        context->fetches = pash_calloc(MOST_FETCHES, sizeof *fetch);
    context->fetches[context->fetch_count++ % MOST_FETCHES] = *fetch;
}

static void begin_access(struct pash_actor *actor, const struct pash_record *record)
{
    struct pash_access *access = describe(actor, record);

    if (record->flags & PASH_LOG_POLL)
        note_poll(actor, record);
    /* A load that polls a flag is one race, and not also one for all that the flag guards. */
    if (pash_shadow_access(record, access) && !(record->flags & (PASH_LOG_CALL | PASH_LOG_WRITES)))
        observe(actor, record);
    if (record->flags & PASH_LOG_SIGNAL)
        access->path->context->step++;
    if (record->flags & PASH_LOG_OBSERVES && record->flags & PASH_LOG_OPEN)
        see_at_quiet(access->path->context, record);
    else if (record->flags & PASH_LOG_OBSERVES)
        observe(actor, record);
}

/* Completion and synchronization */

static void fence(struct pash_actor *actor, struct pash_race_context *context)
{
    learn(actor, &context->fence, context->step++);
}

static void quiet(struct pash_actor *actor, const struct pash_record *record)
{
    struct pash_race_context *context = context_of(actor, record->context);

    if (record->pe == PASH_EVERY_PE)
        learn(actor, &context->quiet, context->step++);
    else
        learn(actor, &path_of(actor, record->context, record->pe)->quiet, context->step++);
    for (size_t i = 0; i < pash_min(context->fetch_count, MOST_FETCHES); i++)
        observe(actor, &context->fetches[i]);
    if (record->pe == PASH_EVERY_PE)
        context->fetch_count = 0;
}

static struct pash_key key_of(const struct pash_record *record)
{
    return (struct pash_key){(uint64_t)record->pe, record->address.segment, record->address.offset};
}

static void acquire(struct pash_actor *actor, const struct pash_record *record)
{
    const struct junction *junction = pash_table_find(&junctions, key_of(record));

    if (junction)
        join(actor, &junction->clock);
}

static void release_to(struct junction *junction, struct pash_actor *actor)
{
    pash_clock_join(&junction->clock, &show(actor)->clock);
}

static struct junction *meeting_of(const struct pash_record *record)
{
    return pash_table_get(&meetings, (struct pash_key){.third = record->address.segment});
}

static void arrive(struct pash_actor *actor, const struct pash_record *record)
{
    if (record->flags & PASH_LOG_GIVES)
        release_to(meeting_of(record), actor);
    if (record->address.offset)
        slot_of(actor, MEETING_OF_REQUEST, record->address.offset)->arrival = *record;
}

static void depart(struct pash_actor *actor, const struct pash_record *record)
{
    struct junction *meeting = meeting_of(record);

    if (record->flags & PASH_LOG_TAKES) {
        join(actor, &meeting->clock);
        actor->last_sync =
            record->flags & PASH_LOG_QUIETED ? PASH_SYNCED_BY_BARRIER : PASH_SYNCED_BY_SYNC;
    }
    if (++meeting->departures < record->blocks)
        return;
    pash_clock_clear(&meeting->clock);
    pash_table_remove(&meetings, meeting);
}

static void end_request(struct pash_actor *actor, const struct pash_record *record)
{
    struct pash_ending *ending = &slot_of(actor, REQUESTS, record->request)->ending;
    struct slot *collective = slot_of(actor, MEETING_OF_REQUEST, record->address.offset);

    learn(actor, ending, ending->step + 1);
    if (collective->arrival.blocks)
        depart(actor, &collective->arrival);
    pash_table_remove(&slots, collective);
}

static bool follow_sibling(void *other, void *actor)
{
    if (other != actor && ((struct pash_actor *)other)->pe == ((struct pash_actor *)actor)->pe)
        join(actor, &show(other)->clock);
    return true;
}

/* The cap on memory */

static bool meet_actor(void *actor, void *known)
{
    struct pash_clock *clock = known;

    if (clock->length == 0)
        pash_clock_join(clock, &((struct pash_actor *)actor)->clock);
    pash_clock_meet(clock, &((struct pash_actor *)actor)->clock);
    return true;
}

static bool clear_junction(void *junction, void *unused)
{
    (void)unused;
    pash_clock_clear(&((struct junction *)junction)->clock);
    return false;
}

/* A later race has both its accesses, and all that could order them, after this. */
void pash_replay_forget(void)
{
    pash_shadow_forget(NULL);
    pash_table_filter(&junctions, clear_junction, NULL);
}

static size_t bytes_held(void)
{
    return pash_shadow_bytes() + pash_access_bytes() + pash_clock_bytes() +
           junctions.count * 2 * sizeof(struct junction);
}

static void keep_within_cap(void)
{
    static bool has_dropped;
    const size_t cap = pash_settings.races_memory.value;
    struct pash_clock known = {0};

    if (bytes_held() <= cap)
        return;
    pash_table_filter(&actors, meet_actor, &known);
    pash_shadow_forget(&known);
    pash_clock_clear(&known);
    if (bytes_held() <= cap / 4 * 3)
        return;
    pash_replay_forget();
    if (!has_dropped)
        pash_report(
            "note: the search for races has filled its %zu bytes and drops old records, so it "
            "may miss some; raise SHMEM_RACES_MEMORY",
            cap);
    has_dropped = true;
}

void pash_replay(int pe, const struct pash_record *record)
{
    static unsigned unweighed;
    struct pash_actor *actor = actor_of(pe, record->thread);

    switch ((enum pash_record_kind)record->kind) {
    case PASH_LOG_ACCESS:
    case PASH_LOG_TOUCHES:
        begin_access(actor, record);
        break;
    case PASH_LOG_OBSERVE:
        observe(actor, record);
        break;
    case PASH_LOG_FENCE:
        fence(actor, context_of(actor, record->context));
        break;
    case PASH_LOG_QUIET:
        quiet(actor, record);
        break;
    case PASH_LOG_REQUEST_DONE:
        end_request(actor, record);
        break;
    case PASH_LOG_RELEASE:
        release_to(pash_table_get(&junctions, key_of(record)), actor);
        break;
    case PASH_LOG_ACQUIRE:
        acquire(actor, record);
        break;
    case PASH_LOG_ADOPT:
        pash_table_filter(&actors, follow_sibling, actor);
        break;
    case PASH_LOG_ARRIVE:
        arrive(actor, record);
        break;
    case PASH_LOG_DEPART:
        actor->last_poll.site = 0;
        depart(actor, record);
        break;
    case PASH_LOG_BLOCK:
        pash_race_note_block(record->address.offset, record->bytes, record->site);
        break;
    case PASH_LOG_SITE:
        break;
    }
    if (++unweighed % RECORDS_PER_WEIGHING == 0 ||
        (record->kind == PASH_LOG_ACCESS && record->bytes * record->blocks > 4 * PASH_KIB))
        keep_within_cap();
}
