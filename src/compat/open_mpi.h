/* What differs in Open MPI 4.1's and 5.0's binary interface. The entries that generate.awk writes
 * are made of these. */
#ifndef PASH_COMPAT_OPEN_MPI_H
#define PASH_COMPAT_OPEN_MPI_H

#include "api/foreign.h"

#define SHMEMX_PLAIN_PROTOTYPES
#include <shmemx.h>

#define PASH_LABEL(name) __asm__(#name)

/* Declares libpashmina's `name` as pash_native_NAME. Its version keeps it from being the one here.
 */
#define PASH_NATIVE(result, name, parameters, version) \
    result pash_native_##name parameters;              \
    __asm__(".symver pash_native_" #name ", " #name "@" version);

/* The loader binds the program straight to libpashmina's routine, so the call costs nothing more.
 */
#define PASH_SAME(name, native)                      \
    static void (*pash_resolve_##name(void))(void)   \
    {                                                \
        return (void (*)(void))pash_native_##native; \
    }                                                \
    void pash_entry_##name(void) PASH_LABEL(name) __attribute__((ifunc("pash_resolve_" #name)));

/* The rest is its body. */
#define PASH_TRANSLATED(result, name, parameters, ...)    \
    result pash_entry_##name parameters PASH_LABEL(name); \
    result pash_entry_##name parameters                   \
    {                                                     \
        __VA_ARGS__;                                      \
    }

/* For a routine that has no counterpart. */
#define PASH_REFUSED(name) PASH_TRANSLATED(void, name, (void), pashmina_foreign_refuse(#name))

/* By reference, for Fortran. A wrong one stays wrong, for the library to report. */
static inline const int *pash_comparison_of(const int *cmp)
{
    static const int ours[] = {
        SHMEM_CMP_EQ, SHMEM_CMP_NE, SHMEM_CMP_GT, SHMEM_CMP_LE, SHMEM_CMP_LT, SHMEM_CMP_GE, -1};
    return *cmp >= 0 && *cmp <= 6 ? &ours[*cmp] : cmp;
}

static inline int pash_comparison(int cmp)
{
    return *pash_comparison_of(&cmp);
}

static inline long pash_context_options(long options)
{
    enum { PRIVATE = 1, SERIALIZED = 2 };
    return (options & ~(long)(PRIVATE | SERIALIZED)) | (options & PRIVATE ? SHMEM_CTX_PRIVATE : 0) |
           (options & SERIALIZED ? SHMEM_CTX_SERIALIZED : 0);
}

#endif
