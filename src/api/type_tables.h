/* The standard's type tables, as rows X(name in routines, C type).
 * scripts/expand-types.awk reads this file too, for the headers and the manual: keep to one row
 * or one nested table a line. */
#ifndef PASH_API_TYPE_TABLES_H
#define PASH_API_TYPE_TABLES_H

#include <stddef.h>
#include <stdint.h>

/* clang-format off */
#define PASH_AMO_UNSIGNED_TYPES(X) \
    X(uint, unsigned int) \
    X(ulong, unsigned long) \
    X(ulonglong, unsigned long long)

#define PASH_AMO_BITWISE_TYPES(X) \
    PASH_AMO_UNSIGNED_TYPES(X) \
    X(int32, int32_t) \
    X(int64, int64_t) \
    X(uint32, uint32_t) \
    X(uint64, uint64_t)

#define PASH_LONG_LONG_TYPES(X) \
    X(longlong, long long)

#define PASH_AMO_LEGACY_TYPES(X) \
    X(int, int) \
    X(long, long) \
    PASH_LONG_LONG_TYPES(X)

#define PASH_AMO_FLOAT_TYPES(X) \
    X(float, float) \
    X(double, double)

#define PASH_AMO_TYPES(X) \
    PASH_AMO_LEGACY_TYPES(X) \
    PASH_AMO_BITWISE_TYPES(X) \
    X(size, size_t) \
    X(ptrdiff, ptrdiff_t)

#define PASH_AMO_EXTENDED_TYPES(X) \
    PASH_AMO_FLOAT_TYPES(X) \
    PASH_AMO_TYPES(X)

#define PASH_AMO_LEGACY_EXTENDED_TYPES(X) \
    PASH_AMO_FLOAT_TYPES(X) \
    PASH_AMO_LEGACY_TYPES(X)

#define PASH_SHORT_TYPES(X) \
    X(short, short) \
    X(ushort, unsigned short)

#define PASH_WAIT_TYPES(X) \
    PASH_SHORT_TYPES(X) \
    PASH_AMO_TYPES(X)

#define PASH_REAL_TYPES(X) \
    PASH_AMO_FLOAT_TYPES(X) \
    X(longdouble, long double)

#define PASH_COMPLEX_TYPES(X) \
    X(complexd, double _Complex) \
    X(complexf, float _Complex)

#define PASH_REDUCE_BITWISE_TYPES(X) \
    X(uchar, unsigned char) \
    X(ushort, unsigned short) \
    X(int8, int8_t) \
    X(int16, int16_t) \
    X(uint8, uint8_t) \
    X(uint16, uint16_t) \
    PASH_AMO_BITWISE_TYPES(X) \
    X(size, size_t)

#define PASH_LEGACY_INTEGER_TYPES(X) \
    X(short, short) \
    PASH_AMO_LEGACY_TYPES(X)

/* Also the types of min and max reductions. */
#define PASH_RMA_TYPES(X) \
    PASH_REAL_TYPES(X) \
    X(char, char) \
    X(schar, signed char) \
    PASH_LEGACY_INTEGER_TYPES(X) \
    PASH_REDUCE_BITWISE_TYPES(X) \
    X(ptrdiff, ptrdiff_t)

#define PASH_REDUCE_ARITHMETIC_TYPES(X) \
    PASH_RMA_TYPES(X) \
    PASH_COMPLEX_TYPES(X)

#define PASH_LEGACY_ORDERED_TYPES(X) \
    PASH_LEGACY_INTEGER_TYPES(X) \
    PASH_REAL_TYPES(X)

#define PASH_LEGACY_ARITHMETIC_TYPES(X) \
    PASH_LEGACY_ORDERED_TYPES(X) \
    PASH_COMPLEX_TYPES(X)

/* For Open MPI's names, which the headers map to ours. TYPE is also the name of our routine. */
#define PASH_PEER_WORD_TYPES(X) \
    X(int32, int) \
    X(int64, long)

#define PASH_PEER_INTEGER_TYPES(X) \
    X(int16, short) \
    PASH_PEER_WORD_TYPES(X)

#define PASH_PEER_BITWISE_TYPES(X) \
    X(int32, int32) \
    X(int64, int64) \
    X(uint32, uint32) \
    X(uint64, uint64)

/* Untyped routines, as rows X(bits in the name, bytes an element). */
#define PASH_COLLECTIVE_SIZES(X) \
    X(32, 4) \
    X(64, 8)

#define PASH_RMA_SIZES(X) \
    X(8, 1) \
    X(16, 2) \
    PASH_COLLECTIVE_SIZES(X) \
    X(128, 16)
/* clang-format on */

#endif
