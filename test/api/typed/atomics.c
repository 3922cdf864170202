/* Every atomic memory operation: what it returns, what it leaves, and that the words on either
 * side keep their values. */
#include "typed.h"

enum effect { READS, WRITES, COMPARES, INCREMENTS, ADDS, ANDS, ORS, XORS };
enum result { NOTHING, OLD_VALUE };

/* Rows X(routine, effect, result, how it is called), for a FORM and a type's name. */
#define EXTENDED_ROUTINES(X, FORM, name)                                                          \
    X(atomic_fetch, READS, OLD_VALUE, *old = FORM(name, atomic_fetch, (const element *)word, pe)) \
    X(atomic_fetch_nbi, READS, OLD_VALUE, FORM(name, atomic_fetch_nbi, old, word, pe))            \
    X(atomic_set, WRITES, NOTHING, FORM(name, atomic_set, word, value, pe))                       \
    FETCHING(X, FORM, name, atomic_swap, WRITES, word, value, pe)

#define STANDARD_ROUTINES(X, FORM, name)                                          \
    FETCHING(X, FORM, name, atomic_compare_swap, COMPARES, word, cond, value, pe) \
    UPDATES(X, FORM, name, inc, INCREMENTS, word, pe)                             \
    UPDATES(X, FORM, name, add, ADDS, word, value, pe)

#define BITWISE_ROUTINES(X, FORM, name)                \
    UPDATES(X, FORM, name, and, ANDS, word, value, pe) \
    UPDATES(X, FORM, name, or, ORS, word, value, pe)   \
    UPDATES(X, FORM, name, xor, XORS, word, value, pe)

#define LEGACY_EXTENDED_ROUTINES(X, FORM, name)                    \
    X(fetch, READS, OLD_VALUE, *old = FORM(name, fetch, word, pe)) \
    X(set, WRITES, NOTHING, FORM(name, set, word, value, pe))      \
    X(swap, WRITES, OLD_VALUE, *old = FORM(name, swap, word, value, pe))

#define LEGACY_ROUTINES(X, FORM, name)                                             \
    X(cswap, COMPARES, OLD_VALUE, *old = FORM(name, cswap, word, cond, value, pe)) \
    X(finc, INCREMENTS, OLD_VALUE, *old = FORM(name, finc, word, pe))              \
    X(inc, INCREMENTS, NOTHING, FORM(name, inc, word, pe))                         \
    X(fadd, ADDS, OLD_VALUE, *old = FORM(name, fadd, word, value, pe))             \
    X(add, ADDS, NOTHING, FORM(name, add, word, value, pe))

/* The parentheses reach the function behind the generic of the same name. */
#define UNTYPED_ROUTINES(X, FORM, name) \
    X(swap, WRITES, OLD_VALUE, *old = (shmem_swap)(word, value, pe))

#define FETCHING(X, FORM, name, routine, effect, ...)                      \
    X(routine, effect, OLD_VALUE, *old = FORM(name, routine, __VA_ARGS__)) \
    X(routine##_nbi, effect, OLD_VALUE, FORM(name, routine##_nbi, old, __VA_ARGS__))
#define UPDATES(X, FORM, name, verb, effect, ...)                             \
    X(atomic_##verb, effect, NOTHING, FORM(name, atomic_##verb, __VA_ARGS__)) \
    FETCHING(X, FORM, name, atomic_fetch_##verb, effect, __VA_ARGS__)

struct routine {
    const char *name;
    enum effect effect;
    enum result result;
};

struct operands {
    uint64_t before, cond, value;
};

typedef void adapter(size_t routine, void *dest, void *fetched, const struct operands *given,
                     int pe);

enum { ROUNDS = 3, MOST_ROUTINES = 9 };
static const uint64_t guard = 0x5a5a5a5a5a5a5a5a;

static struct operands operands_of(int pe, size_t round, size_t size)
{
    uint64_t seed = seed_of(pe, round), all = UINT64_MAX >> (64 - 8 * size);
    /* Without the top two bits a sum cannot overflow, and a float is a number. */
    uint64_t before = check_random(&seed) & all >> 2, value = check_random(&seed) & all >> 2;

    if (round == 0) /* -1: a sum carries out of the word */
        return (struct operands){all, all, value};
    if (round == 1) /* a comparison fails by the top bit alone */
        return (struct operands){before, before ^ (all - (all >> 1)), value};
    return (struct operands){before, before, value};
}

/* In the last round one PE acts alone, or an increment of the wrong PE would go unseen. */
static bool takes_part(int pe, size_t round)
{
    return round < ROUNDS - 1 || pe == last;
}

static uint64_t model(enum effect effect, struct operands given, size_t size)
{
    const uint64_t after[] = {
        [READS] = given.before,
        [WRITES] = given.value,
        [COMPARES] = given.before == given.cond ? given.value : given.before,
        [INCREMENTS] = given.before + 1,
        [ADDS] = given.before + given.value,
        [ANDS] = given.before & given.value,
        [ORS] = given.before | given.value,
        [XORS] = given.before ^ given.value,
    };

    return after[effect] & UINT64_MAX >> (64 - 8 * size);
}

static void check_word(const char *label, const struct routine *routine, const char *what,
                       const char *word, size_t size, uint64_t wanted)
{
    CHECK_THAT(load_bits(word, size) == wanted, "%s %s: %s is %#llx, not %#llx", label,
               routine->name, what, (unsigned long long)load_bits(word, size),
               (unsigned long long)wanted);
    CHECK_THAT(memcmp(word - size, &guard, size) == 0 && memcmp(word + size, &guard, size) == 0,
               "%s %s: a word beside %s has changed", label, routine->name, what);
}

static void drive(const char *label, size_t size, const struct routine *routines, size_t count,
                  adapter *call, bool on_context)
{
    /* Each trial has the middle one of three words. */
    uint64_t local[ROUNDS * MOST_ROUTINES * 3];
    size_t trials = ROUNDS * count, step = 3 * size;
    char *words = (char *)memset(take(trials * step), (char)guard, trials * step) + size;
    char *fetched = (char *)memset(local, (char)guard, sizeof local) + size;

    for (size_t i = 0; i < trials; i++)
        store_bits(words + i * step, size, operands_of(left, i / count, size).before);
    shmem_sync_all();
    for (size_t i = 0; i < trials; i++) {
        struct operands given = operands_of(me, i / count, size);

        if (takes_part(me, i / count))
            call(i % count, words + i * step, fetched + i * step, &given,
                 on_context ? reversed(right) : right);
    }
    shmem_ctx_quiet(on_context ? reversed_ctx : SHMEM_CTX_DEFAULT);
    shmem_sync_all();
    for (size_t i = 0; i < trials; i++) {
        const struct routine *routine = &routines[i % count];
        enum effect effect = takes_part(left, i / count) ? routine->effect : READS;

        if (routine->result != NOTHING && takes_part(me, i / count))
            check_word(label, routine, "the fetched value", fetched + i * step, size,
                       operands_of(me, i / count, size).before);
        check_word(label, routine, "the target", words + i * step, size,
                   model(effect, operands_of(left, i / count, size), size));
    }
}

#define DESCRIBE(routine, effect, result, call) {#routine, effect, result},
#define DISPATCH(routine, effect, result, call) \
    if (which-- == 0)                           \
        call;

/* Defines FAMILY_FORM_name(), which tests one family of routines in one form for one type. */
#define TEST(FAMILY, FORM, on_context, name, type)                                          \
    static void call_##FAMILY##FORM##name(size_t which, void *dest, void *fetched,          \
                                          const struct operands *given, int pe)             \
    {                                                                                       \
        typedef type element;                                                               \
        element *word = dest, *old = fetched, cond, value;                                  \
        store_bits(&cond, sizeof cond, given->cond);                                        \
        store_bits(&value, sizeof value, given->value);                                     \
        FAMILY##_ROUTINES(DISPATCH, FORM, name)                                             \
    }                                                                                       \
    static void FAMILY##_##FORM##_##name(void)                                              \
    {                                                                                       \
        static const struct routine routines[] = {FAMILY##_ROUTINES(DESCRIBE, FORM, name)}; \
        drive(#FORM " " #name, sizeof(type), routines, COUNT_OF(routines),                  \
              call_##FAMILY##FORM##name, on_context);                                       \
    }
#define RUN(FAMILY, FORM, on_context, name, type) FAMILY##_##FORM##_##name();

#define TWO_FORMS(FAMILY, name, type) \
    EACH(FAMILY, TYPED, false, name, type) EACH(FAMILY, GENERIC, false, name, type)
#define FOUR_FORMS(FAMILY, name, type) \
    TWO_FORMS(FAMILY, name, type)      \
    EACH(FAMILY, TYPED_CTX, true, name, type) EACH(FAMILY, GENERIC_CTX, true, name, type)

#define EXTENDED_FORMS(name, type) FOUR_FORMS(EXTENDED, name, type)
#define STANDARD_FORMS(name, type) FOUR_FORMS(STANDARD, name, type)
#define BITWISE_FORMS(name, type) FOUR_FORMS(BITWISE, name, type)
#define LEGACY_EXTENDED_FORMS(name, type) TWO_FORMS(LEGACY_EXTENDED, name, type)
#define LEGACY_FORMS(name, type) TWO_FORMS(LEGACY, name, type)
/* An extension: the deprecated generics take unsigned types, which have no such functions. */
#define UNSIGNED_FORMS(name, type) \
    EACH(LEGACY_EXTENDED, GENERIC, false, name, type) EACH(LEGACY, GENERIC, false, name, type)

#define EVERY_TEST                                        \
    PASH_AMO_EXTENDED_TYPES(EXTENDED_FORMS)               \
    PASH_AMO_TYPES(STANDARD_FORMS)                        \
    PASH_AMO_BITWISE_TYPES(BITWISE_FORMS)                 \
    PASH_AMO_LEGACY_EXTENDED_TYPES(LEGACY_EXTENDED_FORMS) \
    PASH_AMO_LEGACY_TYPES(LEGACY_FORMS)                   \
    PASH_AMO_UNSIGNED_TYPES(UNSIGNED_FORMS)               \
    EACH(UNTYPED, TYPED, false, long, long)

#define EACH TEST
EVERY_TEST
#undef EACH

CASE(atomics_of_every_type)
{
#define EACH RUN
    EVERY_TEST
}
