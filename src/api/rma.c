/* Remote memory access. */
#include "api/direct.h"
#include "api/untyped.h"

/* clang-format off */
#define CONTIGUOUS(name, type, size, direct, checked) \
    PASH_ROUTINE_PAIR(void, name, (type *dest, const type *source, size_t nelems, int pe), \
        PASH_NAME_CALL(); \
        if (!direct(ctx, dest, source, nelems, size, pe)) \
            PASH_CALL(checked(ctx, dest, source, nelems, size, pe));)

#define ALL_CONTIGUOUS(put, get, type, size) \
    CONTIGUOUS(put, type, size, pash_direct_put, pash_api_put) \
    CONTIGUOUS(put##_nbi, type, size, pash_direct_put, pash_api_put_nbi) \
    CONTIGUOUS(get, type, size, pash_direct_get, pash_api_get) \
    CONTIGUOUS(get##_nbi, type, size, pash_direct_get, pash_api_get_nbi)

#define STRIDED(by_element, by_block, type, size, kind) \
    PASH_ROUTINE_PAIR(void, by_element, \
        (type *dest, const type *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe), \
        PASH_CALL(pash_api_strided(kind, ctx, dest, source, dst, sst, 1, nelems, size, pe));) \
    PASH_ROUTINE_PAIR(void, by_block, \
        (type *dest, const type *source, ptrdiff_t dst, ptrdiff_t sst, size_t bsize, \
         size_t nblocks, int pe), \
        PASH_CALL(pash_api_strided(kind, ctx, dest, source, dst, sst, bsize, nblocks, size, pe));)

/* The checked forms are functions of their own, so that the inlined path needs no stack frame. */
#define SINGLE(name, type) \
    static __attribute__((noinline)) void checked_##name##_p(type *dest, type value, int pe, \
                                                             shmem_ctx_t ctx) \
    { \
        pash_api_put(ctx, dest, &value, 1, sizeof value, pe); \
    } \
    static __attribute__((noinline)) type checked_##name##_g(const type *source, int pe, \
                                                             shmem_ctx_t ctx) \
    { \
        type value = 0; \
        pash_api_get(ctx, &value, source, 1, sizeof value, pe); \
        return value; \
    } \
    typedef volatile type __attribute__((aligned(1), may_alias)) remote_##name; \
    PASH_ROUTINE_PAIR(void, name##_p, (type *dest, type value, int pe), \
        void *view = NULL; \
        PASH_NAME_CALL(); \
        if (pash_direct_bytes(ctx, dest, sizeof value, pe, &view)) \
            *(remote_##name *)view = value; \
        else \
            PASH_CALL(checked_##name##_p(dest, value, pe, ctx));) \
    PASH_ROUTINE_PAIR(type, name##_g, (const type *source, int pe), \
        void *view = NULL; \
        PASH_NAME_CALL(); \
        if (!pash_direct_bytes(ctx, source, sizeof *source, pe, &view)) \
            return PASH_CALL(checked_##name##_g(source, pe, ctx)); \
        const type value = *(remote_##name *)view; \
        pash_after_get(); \
        return value;)

#define TYPED(name, type) \
    ALL_CONTIGUOUS(name##_put, name##_get, type, sizeof(type)) \
    STRIDED(name##_iput, name##_ibput, type, sizeof(type), PASH_OP_PUT) \
    STRIDED(name##_iget, name##_ibget, type, sizeof(type), PASH_OP_GET) \
    SINGLE(name, type)

#define SIZED(bits, size) \
    ALL_CONTIGUOUS(put##bits, get##bits, void, size) \
    STRIDED(iput##bits, ibput##bits, void, size, PASH_OP_PUT) \
    STRIDED(iget##bits, ibget##bits, void, size, PASH_OP_GET)

PASH_RMA_TYPES(TYPED)
PASH_RMA_SIZES(SIZED)
ALL_CONTIGUOUS(putmem, getmem, void, 1)
/* clang-format on */
