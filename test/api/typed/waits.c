/* Every wait and test: each comparison at the type's extremes, and that a wait does wait. */
#include "typed.h"

enum scope { ONE, ALL, ANY, SOME };

struct query {
    enum scope scope;
    bool waits, is_vector;
    void *ivars;
    size_t count, *indices;
    const int *status;
    int cmp;
    const void *values;
};

typedef size_t adapter(const struct query *query);

struct subject {
    const char *label;
    size_t size;
    bool is_signed;
    adapter *call;
};

enum { COUNT = 6 };

/* Bits of the values that are compared: 0, 1, the middle bit, the top bit, all but it, and all. */
static uint64_t sample(size_t index, size_t size)
{
    uint64_t top = (uint64_t)1 << (8 * size - 1);
    const uint64_t samples[COUNT] = {0, 1, (uint64_t)1 << 4 * size, top, top - 1, top | (top - 1)};

    return samples[index % COUNT];
}

static bool holds(const struct subject *subject, uint64_t a, int cmp, uint64_t b)
{
    /* Flipping the top bit turns the signed order into the unsigned one. */
    uint64_t flip = (uint64_t)subject->is_signed << (8 * subject->size - 1);

    a ^= flip;
    b ^= flip;
    return (cmp == SHMEM_CMP_EQ && a == b) || (cmp == SHMEM_CMP_NE && a != b) ||
           (cmp == SHMEM_CMP_GT && a > b) || (cmp == SHMEM_CMP_GE && a >= b) ||
           (cmp == SHMEM_CMP_LT && a < b) || (cmp == SHMEM_CMP_LE && a <= b);
}

/* Makes the call, unless it is a wait that could not end, and judges its answer. */
static void ask(const struct subject *subject, const struct query *query)
{
    size_t size = subject->size;
    unsigned included = 0, satisfied = 0, reported = 0;

    for (size_t i = 0; i < query->count; i++) {
        const char *value = (const char *)query->values + (query->is_vector ? i * size : 0);

        if (query->status && query->status[i])
            continue;
        included |= 1U << i;
        if (holds(subject, load_bits((char *)query->ivars + i * size, size), query->cmp,
                  load_bits(value, size)))
            satisfied |= 1U << i;
    }
    bool is_met = query->scope <= ALL ? satisfied == included : satisfied != 0;
    if (query->waits && !is_met)
        return;

    size_t answer = subject->call(query);
    bool is_right;
    if (query->scope <= ALL) {
        is_right = answer == is_met;
    } else if (query->scope == ANY) {
        is_right = is_met ? answer < COUNT && satisfied >> answer & 1 : answer == SIZE_MAX;
    } else {
        for (size_t i = 0; i < answer && i < COUNT; i++)
            reported |= 1U << query->indices[i];
        is_right = reported == satisfied && answer == (size_t)__builtin_popcount(satisfied);
    }
    CHECK_THAT(is_right, "%s: scope %d, waits %d, vector %d, cmp %d gave %zu", subject->label,
               query->scope, query->waits, query->is_vector, query->cmp, answer);
}

static void check_comparisons(const struct subject *subject, struct query query)
{
    static const int cmps[] = {SHMEM_CMP_EQ, SHMEM_CMP_NE, SHMEM_CMP_GT,
                               SHMEM_CMP_GE, SHMEM_CMP_LT, SHMEM_CMP_LE};
    static const int excluded[COUNT] = {0, 1, 0, -1, 0, 0};
    size_t size = subject->size;
    char *ivars = take(COUNT * size);
    uint64_t values[COUNT];

    query.values = values;
    for (size_t i = 0; i < COUNT; i++)
        store_bits(ivars + i * size, size, sample(i, size));
    for (size_t shift = 0; shift < COUNT; shift++) {
        for (size_t i = 0; i < COUNT; i++)
            store_bits((char *)values + i * size, size, sample(i + shift, size));
        for (size_t i = 0; i < COUNT_OF(cmps) * COUNT; i++) {
            size_t first = i % COUNT;

            query.cmp = cmps[i / COUNT];
            query.ivars = ivars + first * size;
            query.count = query.scope == ONE ? 1 : COUNT - first;
            query.status = query.scope != ONE && first % 2 ? excluded : NULL;
            ask(subject, &query);
        }
    }
}

/* PE 0 waits for a word that the last PE sets a little later. */
static void check_blocking(const struct subject *subject, struct query query)
{
    uint64_t zero = 0, one = 0;

    query.ivars = take(subject->size);
    query.count = 1;
    query.cmp = SHMEM_CMP_NE;
    query.values = &zero;
    store_bits(&one, subject->size, 1);
    shmem_sync_all();
    if (me == last) {
        usleep(20);
        shmem_putmem(query.ivars, &one, subject->size, 0);
    }
    if (me == 0) {
        subject->call(&query);
        CHECK_THAT(load_bits(query.ivars, subject->size) == 1,
                   "%s: scope %d, vector %d ended early", subject->label, query.scope,
                   query.is_vector);
    }
}

static void drive(struct subject subject, enum scope first, enum scope end)
{
    size_t indices[COUNT];

    for (enum scope scope = first; scope <= end; scope++) {
        for (int is_vector = 0; is_vector <= (scope != ONE); is_vector++) {
            struct query query = {.scope = scope, .is_vector = is_vector, .indices = indices};

            check_comparisons(&subject, query);
            query.waits = true;
            check_comparisons(&subject, query);
            check_blocking(&subject, query);
        }
    }
}

#define SCALAR_ADAPTER(FORM, name, type)                          \
    static size_t one_##FORM##_##name(const struct query *q)      \
    {                                                             \
        type *ivar = q->ivars, value = *(const type *)q->values;  \
        if (!q->waits)                                            \
            return (size_t)FORM(name, test, ivar, q->cmp, value); \
        FORM(name, wait_until, ivar, q->cmp, value);              \
        return 1;                                                 \
    }

#define SET_ROUTINES(FORM, name, suffix, value)                                                    \
    if (q->scope == ALL && q->waits)                                                               \
        return FORM(name, wait_until_all##suffix, ivars, q->count, q->status, q->cmp, value), 1;   \
    if (q->scope == ALL)                                                                           \
        return (size_t)FORM(name, test_all##suffix, ivars, q->count, q->status, q->cmp, value);    \
    if (q->scope == ANY && q->waits)                                                               \
        return FORM(name, wait_until_any##suffix, ivars, q->count, q->status, q->cmp, value);      \
    if (q->scope == ANY)                                                                           \
        return FORM(name, test_any##suffix, ivars, q->count, q->status, q->cmp, value);            \
    if (q->waits)                                                                                  \
        return FORM(name, wait_until_some##suffix, ivars, q->count, q->indices, q->status, q->cmp, \
                    value);                                                                        \
    return FORM(name, test_some##suffix, ivars, q->count, q->indices, q->status, q->cmp, value);

#define SET_ADAPTER(FORM, name, type)                        \
    static size_t set_##FORM##_##name(const struct query *q) \
    {                                                        \
        type *ivars = q->ivars;                              \
        const type *values = q->values;                      \
        if (q->is_vector) {                                  \
            SET_ROUTINES(FORM, name, _vector, values)        \
        }                                                    \
        SET_ROUTINES(FORM, name, , *values)                  \
    }

#define SCALAR_ADAPTERS(name, type) \
    SCALAR_ADAPTER(TYPED, name, type) SCALAR_ADAPTER(GENERIC, name, type)
#define SET_ADAPTERS(name, type) SET_ADAPTER(TYPED, name, type) SET_ADAPTER(GENERIC, name, type)
PASH_WAIT_TYPES(SCALAR_ADAPTERS)
PASH_AMO_TYPES(SET_ADAPTERS)

/* Sets of shorts are an extension. */
#define EXTENDED(name, routine, ...) shmemx_##name##_##routine(__VA_ARGS__)
#define SHORT_SET_ADAPTERS(name, type) \
    SET_ADAPTER(EXTENDED, name, type) SET_ADAPTER(GENERIC, name, type)
PASH_SHORT_TYPES(SHORT_SET_ADAPTERS)

#define SUBJECT(adapter, type) ((struct subject){#adapter, sizeof(type), (type)-1 < 1, adapter})
#define DRIVE_SCALAR(name, type)                      \
    drive(SUBJECT(one_TYPED_##name, type), ONE, ONE); \
    drive(SUBJECT(one_GENERIC_##name, type), ONE, ONE);
#define DRIVE_SET_BY(FORM, name, type)                    \
    drive(SUBJECT(set_##FORM##_##name, type), ALL, SOME); \
    drive(SUBJECT(set_GENERIC_##name, type), ALL, SOME);
#define DRIVE_SET(name, type) DRIVE_SET_BY(TYPED, name, type)
#define DRIVE_SHORT_SET(name, type) DRIVE_SET_BY(EXTENDED, name, type)

CASE(waits_of_every_type)
{
    PASH_WAIT_TYPES(DRIVE_SCALAR);
    PASH_AMO_TYPES(DRIVE_SET);
    PASH_SHORT_TYPES(DRIVE_SHORT_SET);
}

/* The deprecated waits end once the variable differs from the value. */
#define OLD_ADAPTER(name, type, call)                            \
    static size_t old_##name(const struct query *q)              \
    {                                                            \
        type *ivar = q->ivars, value = *(const type *)q->values; \
        call;                                                    \
        return 1;                                                \
    }
#define OLD_TYPED_ADAPTER(name, type) OLD_ADAPTER(name, type, shmem_##name##_wait(ivar, value))
PASH_LEGACY_INTEGER_TYPES(OLD_TYPED_ADAPTER)
OLD_ADAPTER(wait, long, shmem_wait(ivar, value))
OLD_ADAPTER(wait_until, long, (shmem_wait_until)(ivar, q->cmp, value))

#define DRIVE_OLD(name, type) check_blocking(&SUBJECT(old_##name, type), (struct query){0});

CASE(deprecated_waits)
{
    PASH_LEGACY_INTEGER_TYPES(DRIVE_OLD);
    DRIVE_OLD(wait, long);
    DRIVE_OLD(wait_until, long);
}
