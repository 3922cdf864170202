/* Every collective that moves data, on a team and on an active set. */
#include "typed.h"

enum routine { BROADCAST, COLLECT, FCOLLECT, ALLTOALL, ALLTOALLS, ROUTINES };
static const char *const routine_names[] = {"broadcast", "collect", "fcollect", "alltoall",
                                            "alltoalls"};

enum { COUNT = 3, DST = 2, SST = 3 };

struct call {
    enum routine routine;
    void *dest;
    const void *source;
    size_t count;
    int root;
    long *psync;
};

typedef int adapter(const struct call *call);

/* Some PEs bring nothing to a collect. */
static size_t count_of(enum routine routine, int rank)
{
    return routine == COLLECT ? (size_t)(rank + 2) % 3 : COUNT;
}

static void predict(const struct element *type, const struct call *call, int rank, void *wanted)
{
    size_t next = 0;

    for (int from = 0; from < npes; from++) {
        if (call->routine == BROADCAST && (from != call->root || (call->psync && from == rank)))
            continue;
        for (size_t i = 0; i < count_of(call->routine, from); i++, next++) {
            size_t index = call->routine >= ALLTOALL ? (size_t)rank * COUNT + i : i;

            if (call->routine == ALLTOALLS)
                type->make(element_at(type, wanted, next * DST), seed_of(from, index * SST));
            else
                type->make(element_at(type, wanted, next), seed_of(from, index));
        }
    }
}

/* The teams' calls follow each other with no barrier. */
static void drive(const char *label, const struct element *type, adapter *run, bool on_team)
{
    size_t room = (size_t)npes * COUNT * SST + 1;
    int rank = on_team ? reversed(me) : me;

    for (enum routine routine = BROADCAST; routine < ROUTINES; routine++) {
        void *source = take(room * type->size), *wanted = calloc(room, type->size);
        struct call call = {routine,  take(room * type->size),
                            source,   count_of(routine, rank),
                            1 % npes, on_team ? NULL : take_psync(SHMEM_SYNC_SIZE)};

        CHECK(wanted);
        make_source(type, source, room, rank);
        CHECK_EQ(run(&call), 0);
        predict(type, &call, rank, wanted);
        check_elements(label, routine_names[routine], type, call.dest, wanted, room);
        free(wanted);
    }
}

#define BYTES(name, routine, ...) shmem_##routine##mem(__VA_ARGS__)
#define ON_TEAM(FORM, name, routine, ...) FORM(name, routine, reversed_team, __VA_ARGS__)
#define ON_SET(FORM, bits, routine, ...) \
    (shmem_##routine##bits(__VA_ARGS__, 0, 0, npes, c->psync), 0)

#define ADAPTER(ON, FORM, name, type)                                          \
    static int FORM##_##name(const struct call *c)                             \
    {                                                                          \
        type *dest = c->dest;                                                  \
        const type *source = c->source;                                        \
        if (c->routine == BROADCAST)                                           \
            return ON(FORM, name, broadcast, dest, source, c->count, c->root); \
        if (c->routine == COLLECT)                                             \
            return ON(FORM, name, collect, dest, source, c->count);            \
        if (c->routine == FCOLLECT)                                            \
            return ON(FORM, name, fcollect, dest, source, c->count);           \
        if (c->routine == ALLTOALL)                                            \
            return ON(FORM, name, alltoall, dest, source, c->count);           \
        return ON(FORM, name, alltoalls, dest, source, DST, SST, c->count);    \
    }

#define TEAM_ADAPTERS(name, type) \
    ADAPTER(ON_TEAM, TYPED, name, type) ADAPTER(ON_TEAM, GENERIC, name, type)
#define SET_ADAPTER(bits, size) ADAPTER(ON_SET, SIZED, bits, void)
PASH_RMA_TYPES(TEAM_ADAPTERS)
PASH_COLLECTIVE_SIZES(SET_ADAPTER)
ADAPTER(ON_TEAM, BYTES, mem, void)

#define DRIVE_TEAM(name, type)                                  \
    drive("typed " #name, &element_##name, TYPED_##name, true); \
    drive("generic " #name, &element_##name, GENERIC_##name, true);
#define DRIVE_SET(bits, size) drive("active set " #bits, &element_##bits, SIZED_##bits, false);

CASE(team_collectives_of_every_type)
{
    PASH_RMA_TYPES(DRIVE_TEAM)
    drive("mem", &element_8, BYTES_mem, true);
}

CASE(active_set_collectives_of_every_size)
{
    PASH_COLLECTIVE_SIZES(DRIVE_SET)
}
