/* Fortran: puts and gets. */
#include "api/direct.h"
#include "api/untyped.h"
#include "fortran/binding.h"

/* clang-format off */
/* A negative count is too large for the inlined path, which leaves it to the check. */
#define CONTIGUOUS(name, size, direct, checked) \
    PASH_FORTRAN(void, name, (void *dest, const void *source, const int *nelems, const int *pe), \
        if (!direct(SHMEM_CTX_DEFAULT, dest, source, (size_t)*nelems, size, *pe)) \
            PASH_FORTRAN_CALL(checked(SHMEM_CTX_DEFAULT, dest, source, \
                                      pash_fortran_count("nelems", *nelems), size, *pe));)

#define ALL_CONTIGUOUS(put, get, size) \
    CONTIGUOUS(put, size, pash_direct_put, pash_api_put) \
    CONTIGUOUS(put##_nbi, size, pash_direct_put, pash_api_put_nbi) \
    CONTIGUOUS(get, size, pash_direct_get, pash_api_get) \
    CONTIGUOUS(get##_nbi, size, pash_direct_get, pash_api_get_nbi)

#define STRIDED(name, size, kind) \
    PASH_FORTRAN(void, name, (void *dest, const void *source, const int *dst, const int *sst, \
                              const int *nelems, const int *pe), \
        PASH_FORTRAN_CALL(pash_api_strided(kind, SHMEM_CTX_DEFAULT, dest, source, *dst, *sst, 1, \
                                           pash_fortran_count("nelems", *nelems), size, *pe));)

#define TYPED(name, size) \
    ALL_CONTIGUOUS(shmem_##name##_put, shmem_##name##_get, size) \
    STRIDED(shmem_##name##_iput, size, PASH_OP_PUT) \
    STRIDED(shmem_##name##_iget, size, PASH_OP_GET)

#define SIZED(name, size) \
    ALL_CONTIGUOUS(shmem_put##name, shmem_get##name, size) \
    STRIDED(shmem_iput##name, size, PASH_OP_PUT) \
    STRIDED(shmem_iget##name, size, PASH_OP_GET)

TYPED(integer, 4)
TYPED(logical, 4)
TYPED(real, 4)
TYPED(double, 8)
TYPED(complex, 8)
/* Unlike C's, Fortran's 4 and 8 count bytes. */
SIZED(4, 4)
SIZED(8, 8)
SIZED(32, 4)
SIZED(64, 8)
SIZED(128, 16)
ALL_CONTIGUOUS(shmem_character_put, shmem_character_get, 1)
ALL_CONTIGUOUS(shmem_putmem, shmem_getmem, 1)
CONTIGUOUS(shmem_put, 8, pash_direct_put, pash_api_put)
/* clang-format on */
