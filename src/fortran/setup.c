/* Fortran: set-up, queries, ordering and cache control. */
#include "api/direct.h"
#include "api/untyped.h"
#include "fortran/binding.h"

#include <string.h>

/* Fortran strings have a hidden length, and are padded with blanks. */
static void copy_name(char *name, size_t length)
{
    static const char vendor[] = SHMEM_VENDOR_STRING;
    memset(name, ' ', length);
    memcpy(name, vendor, pash_min(length, sizeof vendor - 1));
}

/* clang-format off */
PASH_FORTRAN(void, shmem_init, (void), PASH_FORTRAN_CALL(pash_api_init());)
PASH_FORTRAN(void, shmem_finalize, (void), PASH_FORTRAN_CALL(pash_api_finalize());)
PASH_FORTRAN(void, shmem_global_exit, (const int *status), pshmem_global_exit(*status);)
PASH_FORTRAN(void, start_pes, (const int *npes),
    (void)npes;
    if (!pash_job.initialized)
        PASH_FORTRAN_CALL(pash_api_init());)

PASH_FORTRAN(int, shmem_my_pe, (void), return PASH_FORTRAN_CALL(pash_api_job())->pe;)
PASH_FORTRAN(int, shmem_n_pes, (void), return PASH_FORTRAN_CALL(pash_api_job())->npes;)
PASH_FORTRAN(int, my_pe, (void), return PASH_FORTRAN_CALL(pash_api_job())->pe;)
PASH_FORTRAN(int, num_pes, (void), return PASH_FORTRAN_CALL(pash_api_job())->npes;)
PASH_FORTRAN(int, shmem_pe_accessible, (const int *pe),
    return PASH_FORTRAN_CALL(pash_api_pe_accessible(*pe));)
PASH_FORTRAN(int, shmem_addr_accessible, (const void *addr, const int *pe),
    return PASH_FORTRAN_CALL(pash_api_addr_accessible(addr, *pe));)
PASH_FORTRAN(void *, shmem_ptr, (const void *dest, const int *pe),
    void *view = NULL;
    if (pash_direct_bytes(SHMEM_CTX_DEFAULT, dest, 1, *pe, &view))
        return view;
    return PASH_FORTRAN_CALL(pash_api_ptr(dest, *pe));)
PASH_FORTRAN(void, shmem_info_get_version, (int *major, int *minor),
    pshmem_info_get_version(major, minor);)
/* The length is an int from some compilers and a size_t from others; the low half serves both. */
PASH_FORTRAN(void, shmem_info_get_name, (char *name, unsigned length), copy_name(name, length);)

PASH_FORTRAN(void, shmem_fence, (void), PASH_FORTRAN_CALL(pash_api_fence(SHMEM_CTX_DEFAULT));)
PASH_FORTRAN(void, shmem_quiet, (void), PASH_FORTRAN_CALL(pash_api_quiet(SHMEM_CTX_DEFAULT));)

PASH_FORTRAN(void, shmem_clear_cache_inv, (void), pshmem_clear_cache_inv();)
PASH_FORTRAN(void, shmem_set_cache_inv, (void), pshmem_set_cache_inv();)
PASH_FORTRAN(void, shmem_set_cache_line_inv, (void *dest), pshmem_set_cache_line_inv(dest);)
PASH_FORTRAN(void, shmem_udcflush, (void), pshmem_udcflush();)
PASH_FORTRAN(void, shmem_udcflush_line, (void *dest), pshmem_udcflush_line(dest);)
/* clang-format on */
