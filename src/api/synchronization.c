/* Point-to-point synchronisation. */
#include "api/untyped.h"

/* clang-format off */
#define WATCH(type, words, how_many, excluded, comparison, operands, vector) \
    (&(struct pash_watch){.ivars = words, .count = how_many, .size = sizeof(type), \
                          .is_signed = (type)-1 < 1, .is_vector = vector, .cmp = comparison, \
                          .values = operands, .status = excluded})

#define WATCH_ONE(type, comparison, blocking, seen) \
    PASH_CALL(pash_api_watch_one(WATCH(type, ivar, 1, NULL, comparison, &cmp_value, false), \
                                 blocking, seen))

#define WAIT_UNTIL(routine, type) \
    PASH_ROUTINE(void, routine, (type *ivar, int cmp, type cmp_value)) \
    { \
        (void)WATCH_ONE(type, cmp, true, &(uint64_t){0}); \
    }

#define WAIT(routine, type) \
    PASH_ROUTINE(void, routine, (type *ivar, type cmp_value)) \
    { \
        (void)WATCH_ONE(type, SHMEM_CMP_NE, true, &(uint64_t){0}); \
    }

#define SINGLE(name, type) \
    WAIT_UNTIL(shmem_##name##_wait_until, type) \
    PASH_ROUTINE(int, shmem_##name##_test, (type *ivar, int cmp, type cmp_value)) \
    { \
        return WATCH_ONE(type, cmp, false, &(uint64_t){0}); \
    }

/* `last` is the final parameter, and `watch` describes the words. */
#define SET_FORMS(DEFINE, stem, type, form, last, watch) \
    DEFINE(void, stem##_wait_until_all##form, \
        (type *ivars, size_t nelems, const int *status, int cmp, last)) \
    { \
        (void)PASH_CALL(pash_api_watch_all(watch, true)); \
    } \
    DEFINE(int, stem##_test_all##form, \
        (type *ivars, size_t nelems, const int *status, int cmp, last)) \
    { \
        return PASH_CALL(pash_api_watch_all(watch, false)); \
    } \
    ANY_AND_SOME(DEFINE, stem##_wait_until, type, form, last, watch, true) \
    ANY_AND_SOME(DEFINE, stem##_test, type, form, last, watch, false)

#define ANY_AND_SOME(DEFINE, stem, type, form, last, watch, blocking) \
    DEFINE(size_t, stem##_any##form, \
        (type *ivars, size_t nelems, const int *status, int cmp, last)) \
    { \
        return PASH_CALL(pash_api_watch_any(watch, blocking)); \
    } \
    DEFINE(size_t, stem##_some##form, \
        (type *ivars, size_t nelems, size_t *indices, const int *status, int cmp, last)) \
    { \
        return PASH_CALL(pash_api_watch_some(watch, blocking, indices)); \
    }

#define SETS(DEFINE, stem, type) \
    SET_FORMS(DEFINE, stem, type, , type cmp_value, \
              WATCH(type, ivars, nelems, status, cmp, &cmp_value, false)) \
    SET_FORMS(DEFINE, stem, type, _vector, const type *cmp_values, \
              WATCH(type, ivars, nelems, status, cmp, cmp_values, true))

#define EXTENSION(result, name, parameters) result name parameters
#define STANDARD_SETS(name, type) SETS(PASH_ROUTINE, shmem_##name, type)
#define EXTENDED_SETS(name, type) SETS(EXTENSION, shmemx_##name, type)

#define DEPRECATED(name, type) WAIT(shmem_##name##_wait, type)

PASH_WAIT_TYPES(SINGLE)
PASH_WAIT_TYPES(STANDARD_SETS)
PASH_SHORT_TYPES(EXTENDED_SETS)
PASH_LEGACY_INTEGER_TYPES(DEPRECATED)
WAIT(shmem_wait, long)
WAIT_UNTIL(shmem_wait_until, long)

PASH_ROUTINE(uint64_t, shmem_signal_wait_until, (uint64_t *ivar, int cmp, uint64_t cmp_value))
{
    uint64_t seen = 0;
    (void)WATCH_ONE(uint64_t, cmp, true, &seen);
    return seen;
}
/* clang-format on */
