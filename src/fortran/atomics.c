/* Fortran: atomics and waits. */
#include "api/direct.h"
#include "api/untyped.h"
#include "fortran/binding.h"

/* `value` and `cond` may be NULL if unused, and `old` if it is not wanted. */
PASH_INLINE void apply(void *dest, size_t size, int pe, enum pash_amo amo, const void *value,
                       const void *cond, void *old)
{
    const uint64_t operand = value ? pash_bits_of(value, size) : 0;
    const uint64_t compare = cond ? pash_bits_of(cond, size) : 0;
    void *view = NULL;

    if (pash_direct_word(SHMEM_CTX_DEFAULT, dest, size, pe, &view))
        pash_apply_amo(view, size, amo, operand, compare, old);
    else
        PASH_FORTRAN_CALL(pash_api_atomic(SHMEM_CTX_DEFAULT, dest, size, pe, amo, operand, compare,
                                          old ? PASH_FETCH_BLOCKING : PASH_NO_FETCH, old));
}

PASH_INLINE void wait_until(const void *ivar, size_t size, int cmp, const void *cmp_value)
{
    const struct pash_watch watch = {.ivars = ivar,
                                     .count = 1,
                                     .size = size,
                                     .is_signed = true,
                                     .cmp = cmp,
                                     .values = cmp_value};
    (void)PASH_FORTRAN_CALL(pash_api_watch_one(&watch, true, &(uint64_t){0}));
}

/* clang-format off */
#define UPDATE(name, type, parameters, amo, value) \
    PASH_FORTRAN(void, name, parameters, apply(dest, sizeof(type), *pe, amo, value, NULL, NULL);)

#define FETCH(name, type, parameters, amo, value, cond) \
    PASH_FORTRAN(type, name, parameters, \
        type old = 0; \
        apply(dest, sizeof old, *pe, amo, value, cond, &old); \
        return old;)

#define UNARY(type) (type *dest, const int *pe)
#define BINARY(type) (type *dest, const type *value, const int *pe)

#define WAITS(stem, type) \
    PASH_FORTRAN(void, stem, (const type *ivar, const type *cmp_value), \
        wait_until(ivar, sizeof(type), SHMEM_CMP_NE, cmp_value);) \
    PASH_FORTRAN(void, stem##_until, (const type *ivar, const int *cmp, const type *cmp_value), \
        wait_until(ivar, sizeof(type), *cmp, cmp_value);)

#define ANY_TYPE(name, type) \
    FETCH(shmem_##name##_fetch, type, UNARY(type), PASH_AMO_READ, NULL, NULL) \
    UPDATE(shmem_##name##_set, type, BINARY(type), PASH_AMO_SET, value) \
    FETCH(shmem_##name##_swap, type, BINARY(type), PASH_AMO_SET, value, NULL)

#define INTEGER(name, type) \
    ANY_TYPE(name, type) \
    FETCH(shmem_##name##_cswap, type, (type *dest, const type *cond, const type *value, const int *pe), \
        PASH_AMO_COMPARE_SWAP, value, cond) \
    UPDATE(shmem_##name##_add, type, BINARY(type), PASH_AMO_ADD, value) \
    FETCH(shmem_##name##_fadd, type, BINARY(type), PASH_AMO_ADD, value, NULL) \
    UPDATE(shmem_##name##_inc, type, UNARY(type), PASH_AMO_ADD, &(type){1}) \
    FETCH(shmem_##name##_finc, type, UNARY(type), PASH_AMO_ADD, &(type){1}, NULL) \
    WAITS(shmem_##name##_wait, type)

INTEGER(int4, int32_t)
INTEGER(int8, int64_t)
ANY_TYPE(real4, float)
ANY_TYPE(real8, double)
FETCH(shmem_swap, int, BINARY(int), PASH_AMO_SET, value, NULL)
WAITS(shmem_wait, int)
/* clang-format on */
