/* Every reduction and scan, on a team and on an active set, in place and not. */
#include "typed.h"

#include <complex.h>

/* Whose values a PE's result holds. */
enum reach { EVERY_PE, UP_TO_ME, BEFORE_ME };

struct subject {
    const char *label, *routine;
    const struct element *type;
    enum reach reach;
    bool on_team;
    void (*make)(void *element, uint64_t seed);
    void (*combine)(void *total, const void *term);
    int (*call)(void *dest, const void *source, void *work, long *psync);
};

/* Enough for a vectorised loop and its remainder. */
enum { COUNT = 67 };

static void predict(const struct subject *subject, int rank, void *wanted)
{
    int end = subject->reach == EVERY_PE ? npes : subject->reach == UP_TO_ME ? rank + 1 : rank;

    for (size_t i = 0; i < COUNT; i++) {
        for (int from = 0; from < end; from++) {
            void *total = element_at(subject->type, wanted, i);
            any_element term;

            subject->make(from == 0 ? total : &term, seed_of(from, i));
            if (from > 0)
                subject->combine(total, &term);
        }
    }
}

static void drive(const struct subject *subject, bool in_place)
{
    const struct element *type = subject->type;
    int rank = subject->on_team ? reversed(me) : me;
    void *source = take((COUNT + 1) * type->size);
    void *dest = in_place ? source : take((COUNT + 1) * type->size);
    void *work = take((COUNT / 2 + 1 + SHMEM_REDUCE_MIN_WRKDATA_SIZE) * type->size);
    long *psync = subject->on_team ? NULL : take_psync(SHMEM_REDUCE_SYNC_SIZE);
    any_element wanted[COUNT + 1];

    for (size_t i = 0; i < COUNT; i++)
        subject->make(element_at(type, source, i), seed_of(rank, i));
    CHECK_EQ(subject->call(dest, source, work, psync), 0);
    memset(wanted, 0, sizeof wanted);
    predict(subject, rank, wanted);
    check_elements(subject->label, subject->routine, type, dest, wanted, COUNT + 1);
}

/* Terms so small that sums and products are exact in any order. The fraction and the imaginary
 * part vanish in the types that have none. */
#define SMALL_MAKER(name, type)                                         \
    static void small_##name(void *element, uint64_t seed)              \
    {                                                                   \
        int whole = (int)(check_random(&seed) % 5) - 2;                 \
        *(type *)element = (type)((type)whole + (type)(0.5 + 0.5 * I)); \
    }
PASH_REDUCE_ARITHMETIC_TYPES(SMALL_MAKER)
#define SMALL(name) small_##name
#define WIDE(name) element_##name.make

/* Rows X(..., routine, reach, terms, how a and b combine). 1U keeps a product of shorts unsigned.
 */
#define BITWISE(X, suffix, ...)                          \
    X(__VA_ARGS__, and##suffix, EVERY_PE, WIDE, (a & b)) \
    X(__VA_ARGS__, or ##suffix, EVERY_PE, WIDE, (a | b)) \
    X(__VA_ARGS__, xor##suffix, EVERY_PE, WIDE, (a ^ b))
#define ORDERED(X, suffix, ...)                                  \
    X(__VA_ARGS__, max##suffix, EVERY_PE, WIDE, (a > b ? a : b)) \
    X(__VA_ARGS__, min##suffix, EVERY_PE, WIDE, (a < b ? a : b))
#define ARITHMETIC(X, suffix, ...)                        \
    X(__VA_ARGS__, sum##suffix, EVERY_PE, SMALL, (a + b)) \
    X(__VA_ARGS__, prod##suffix, EVERY_PE, SMALL, (1U * a * b))
#define SCANS(X, suffix, ...)                            \
    X(__VA_ARGS__, sum_inscan, UP_TO_ME, SMALL, (a + b)) \
    X(__VA_ARGS__, sum_exscan, BEFORE_ME, SMALL, (a + b))

#define CALL_TYPED(name, routine) TYPED(name, routine, reversed_team, dest, source, COUNT)
#define CALL_GENERIC(name, routine) GENERIC(name, routine, reversed_team, dest, source, COUNT)
#define CALL_SET(name, routine) \
    (TYPED(name, routine, dest, source, COUNT, 0, 0, npes, work, psync), 0)

#define DEFINE(FORM, on_team, name, type, routine, reach, TERMS, combination)           \
    static void combine_##FORM##_##name##_##routine(void *total, const void *term)      \
    {                                                                                   \
        type a = *(type *)total, b = *(const type *)term;                               \
        *(type *)total = (type)combination;                                             \
    }                                                                                   \
    static int call_##FORM##_##name##_##routine(void *to, const void *from, void *work, \
                                                long *psync)                            \
    {                                                                                   \
        type *dest = to;                                                                \
        const type *source = from;                                                      \
        (void)work, (void)psync;                                                        \
        return CALL_##FORM(name, routine);                                              \
    }
#define RUN(FORM, on_team, name, type, routine, reach, TERMS, combination)              \
    drive(&(struct subject){#FORM " " #name, #routine, &element_##name, reach, on_team, \
                            TERMS(name), combine_##FORM##_##name##_##routine,           \
                            call_##FORM##_##name##_##routine},                          \
          in_place);

#define ON_TEAM(FAMILY, name, type)                \
    FAMILY(EACH, _reduce, TYPED, true, name, type) \
    FAMILY(EACH, _reduce, GENERIC, true, name, type)
#define ON_SET(FAMILY, name, type) FAMILY(EACH, _to_all, SET, false, name, type)

#define TEAM_BITWISE(name, type) ON_TEAM(BITWISE, name, type)
#define TEAM_ORDERED(name, type) ON_TEAM(ORDERED, name, type)
#define TEAM_ARITHMETIC(name, type) ON_TEAM(ARITHMETIC, name, type) ON_TEAM(SCANS, name, type)
#define SET_BITWISE(name, type) ON_SET(BITWISE, name, type)
#define SET_ORDERED(name, type) ON_SET(ORDERED, name, type)
#define SET_ARITHMETIC(name, type) ON_SET(ARITHMETIC, name, type)

#define EVERY_REDUCTION                           \
    PASH_REDUCE_BITWISE_TYPES(TEAM_BITWISE)       \
    PASH_RMA_TYPES(TEAM_ORDERED)                  \
    PASH_REDUCE_ARITHMETIC_TYPES(TEAM_ARITHMETIC) \
    PASH_LEGACY_INTEGER_TYPES(SET_BITWISE)        \
    PASH_LEGACY_ORDERED_TYPES(SET_ORDERED)        \
    PASH_LEGACY_ARITHMETIC_TYPES(SET_ARITHMETIC)

#define EACH DEFINE
EVERY_REDUCTION
#undef EACH

CASE(reductions_of_every_type)
{
#define EACH RUN
    for (int in_place = 0; in_place <= 1; in_place++) {
        EVERY_REDUCTION
    }
}
