/* The element-wise loops of reductions. */
#ifndef PASH_COLL_KERNELS_H
#define PASH_COLL_KERNELS_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* out[i] = left[i] op right[i] over `bytes` bytes. Nothing need be aligned; `out` may be either
 * operand, but overlaps neither otherwise. */
typedef void pash_kernel(void *out, const void *left, const void *right, size_t bytes);

enum pash_operator {
    PASH_AND,
    PASH_OR,
    PASH_XOR,
    PASH_MAX,
    PASH_MIN,
    PASH_SUM,
    PASH_PROD,
    PASH_OPERATORS
};

enum pash_element {
    PASH_INT8,
    PASH_INT16,
    PASH_INT32,
    PASH_INT64,
    PASH_UINT8,
    PASH_UINT16,
    PASH_UINT32,
    PASH_UINT64,
    PASH_FLOAT,
    PASH_DOUBLE,
    PASH_LONG_DOUBLE,
    PASH_COMPLEX_FLOAT,
    PASH_COMPLEX_DOUBLE,
    PASH_ELEMENTS
};

#define PASH_WIDTH_RANK(type) ((sizeof(type) > 1) + (sizeof(type) > 2) + (sizeof(type) > 4))
/* clang-format off */
#define PASH_ELEMENT_OF(type)                                 \
    (enum pash_element)_Generic((type)0,                      \
        char: CHAR_MIN < 0 ? PASH_INT8 : PASH_UINT8,          \
        signed char: PASH_INT8,                               \
        short: PASH_INT8 + PASH_WIDTH_RANK(type),             \
        int: PASH_INT8 + PASH_WIDTH_RANK(type),               \
        long: PASH_INT8 + PASH_WIDTH_RANK(type),              \
        long long: PASH_INT8 + PASH_WIDTH_RANK(type),         \
        float: PASH_FLOAT,                                    \
        double: PASH_DOUBLE,                                  \
        long double: PASH_LONG_DOUBLE,                        \
        float _Complex: PASH_COMPLEX_FLOAT,                   \
        double _Complex: PASH_COMPLEX_DOUBLE,                 \
        default: PASH_UINT8 + PASH_WIDTH_RANK(type))
/* clang-format on */

enum pash_instructions { PASH_PORTABLE, PASH_AVX2, PASH_AVX512, PASH_INSTRUCTION_SETS };

bool pash_cpu_has(enum pash_instructions instructions);

/* NULL where the standard has no such reduction. */
pash_kernel *pash_kernel_in(enum pash_instructions instructions, enum pash_element element,
                            enum pash_operator operation);

static inline size_t pash_element_size(enum pash_element element)
{
    static const unsigned char sizes[PASH_ELEMENTS] = {1,
                                                       2,
                                                       4,
                                                       8,
                                                       1,
                                                       2,
                                                       4,
                                                       8,
                                                       sizeof(float),
                                                       sizeof(double),
                                                       sizeof(long double),
                                                       2 * sizeof(float),
                                                       2 * sizeof(double)};
    return sizes[element];
}

#endif
