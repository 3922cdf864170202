/* How the Fortran routines are defined. Arguments arrive by reference; a default INTEGER, REAL or
 * LOGICAL has four bytes. */
#ifndef PASH_FORTRAN_BINDING_H
#define PASH_FORTRAN_BINDING_H

#include "api/entry.h"

/* Defines the routine that Fortran calls `name`; the rest is its body. It is weak, as the C
 * routines are, so that a program or a profiler may bring its own. Starting on a cache line
 * fits the inlined put into two, which saves a seventh of its time. */
#define PASH_FORTRAN(result, name, parameters, ...)                        \
    __attribute__((weak, visibility("default"), aligned(PASH_CACHE_LINE))) \
    result name##_ parameters;                                             \
    result name##_ parameters                                              \
    {                                                                      \
        pash_thread.routine = #name;                                       \
        __VA_ARGS__                                                        \
    }

/* For a body that has the library check and profile the call. The call must not be to a C
 * routine, which would note its own caller as the site. */
#define PASH_FORTRAN_CALL(call) (PASH_NOTE_SITE(), (call))

/* C's counts are unsigned, so a negative one would be reported as a huge one. */
PASH_INLINE size_t pash_fortran_count(const char *what, int count)
{
    if (PASH_UNLIKELY(count < 0))
        pash_fatal("%s is %d; pass a default integer that is not negative", what, count);
    return (size_t)count;
}

#endif
