/* One source loop, compiled once for each instruction set. */
#include "coll/kernels.h"

#include "util/compiler.h"

#include <float.h>
#include <stdint.h>
#include <string.h>

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("tree-vectorize") /* which -O2 leaves out before version 12 */
#define INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#else
#define INDEPENDENT_ITERATIONS _Pragma("clang loop vectorize(assume_safety)")
#pragma clang diagnostic ignored "-Wpass-failed" /* sanitizers prevent vectorising */
#endif

#define AND(a, b) ((a) & (b))
#define OR(a, b) ((a) | (b))
#define XOR(a, b) ((a) ^ (b))
#define MAX(a, b) ((a) < (b) ? (b) : (a))
#define MIN(a, b) ((b) < (a) ? (b) : (a))
#define SUM(a, b) ((a) + (b))
#define PROD(a, b) ((a) * (b))
/* Narrow operands would be promoted to int, which can overflow. */
#define WRAPPING_PROD(a, b) (1U * (a) * (b))

/* A fixed trip count lets the compiler use whole vectors with no run-time tests. */
enum { BLOCK_BYTES = 128 };

#define VECTOR_KERNEL(set, name, type, operation)                                         \
    TARGET_##set static void set##_##name##_##operation(void *out, const void *left,      \
                                                        const void *right, size_t bytes)  \
    {                                                                                     \
        typedef type __attribute__((aligned(1), may_alias)) element;                      \
        enum { BLOCK = BLOCK_BYTES / sizeof(type) };                                      \
        element *result = out;                                                            \
        const element *a = left;                                                          \
        const element *b = right;                                                         \
        size_t count = bytes / sizeof(type);                                              \
        for (; count >= BLOCK; count -= BLOCK, result += BLOCK, a += BLOCK, b += BLOCK) { \
            INDEPENDENT_ITERATIONS                                                        \
            for (size_t i = 0; i < BLOCK; i++)                                            \
                result[i] = (type)operation(a[i], b[i]);                                  \
        }                                                                                 \
        for (size_t i = 0; i < count; i++)                                                \
            result[i] = (type)operation(a[i], b[i]);                                      \
    }

/* Signed sums and products wrap, so they are the unsigned ones. */
#define INTEGER_KERNELS(set, bits)                   \
    VECTOR_KERNEL(set, i##bits, int##bits##_t, MAX)  \
    VECTOR_KERNEL(set, i##bits, int##bits##_t, MIN)  \
    VECTOR_KERNEL(set, u##bits, uint##bits##_t, MAX) \
    VECTOR_KERNEL(set, u##bits, uint##bits##_t, MIN) \
    VECTOR_KERNEL(set, u##bits, uint##bits##_t, AND) \
    VECTOR_KERNEL(set, u##bits, uint##bits##_t, OR)  \
    VECTOR_KERNEL(set, u##bits, uint##bits##_t, XOR) \
    VECTOR_KERNEL(set, u##bits, uint##bits##_t, SUM) \
    VECTOR_KERNEL(set, u##bits, uint##bits##_t, WRAPPING_PROD)

#define REAL_KERNELS(DEFINE, set, name, type) \
    DEFINE(set, name, type, MAX)              \
    DEFINE(set, name, type, MIN)              \
    DEFINE(set, name, type, SUM)              \
    DEFINE(set, name, type, PROD)

/* The x87's 80 bits leave padding, which is zeroed so that every PE gets the same bytes. */
enum { LONG_DOUBLE_BYTES = LDBL_MANT_DIG == 64 ? 10 : sizeof(long double) };
#define SIGNIFICANT_long_double LONG_DOUBLE_BYTES
#define SIGNIFICANT_complex_float sizeof(float _Complex)
#define SIGNIFICANT_complex_double sizeof(double _Complex)

/* These have one version, since fused multiply-adds would round differently on some hosts. */
#define SCALAR_KERNEL(set, name, type, operation)                                          \
    static void set##_##name##_##operation(void *out, const void *left, const void *right, \
                                           size_t bytes)                                   \
    {                                                                                      \
        for (size_t at = 0; at < bytes; at += sizeof(type)) {                              \
            type a;                                                                        \
            type b;                                                                        \
            memcpy(&a, (const char *)left + at, sizeof a);                                 \
            memcpy(&b, (const char *)right + at, sizeof b);                                \
            const type result = operation(a, b);                                           \
            memset((char *)out + at, 0, sizeof result);                                    \
            memcpy((char *)out + at, &result, SIGNIFICANT_##name);                         \
        }                                                                                  \
    }
REAL_KERNELS(SCALAR_KERNEL, scalar, long_double, long double)
SCALAR_KERNEL(scalar, complex_float, float _Complex, PROD)
SCALAR_KERNEL(scalar, complex_double, double _Complex, PROD)

/* clang-format off */
#define INTEGER_ROW(set, sign, bits) \
    {set##_u##bits##_AND, set##_u##bits##_OR, set##_u##bits##_XOR, set##_##sign##bits##_MAX, \
     set##_##sign##bits##_MIN, set##_u##bits##_SUM, set##_u##bits##_WRAPPING_PROD}
#define REAL_ROW(set, name) \
    {[PASH_MAX] = set##_##name##_MAX, set##_##name##_MIN, set##_##name##_SUM, set##_##name##_PROD}

#define INSTRUCTION_SET(set) \
    INTEGER_KERNELS(set, 8) \
    INTEGER_KERNELS(set, 16) \
    INTEGER_KERNELS(set, 32) \
    INTEGER_KERNELS(set, 64) \
    REAL_KERNELS(VECTOR_KERNEL, set, f32, float) \
    REAL_KERNELS(VECTOR_KERNEL, set, f64, double) \
    static pash_kernel *const set##_kernels[PASH_ELEMENTS][PASH_OPERATORS] = { \
        INTEGER_ROW(set, i, 8), INTEGER_ROW(set, i, 16), \
        INTEGER_ROW(set, i, 32), INTEGER_ROW(set, i, 64), \
        INTEGER_ROW(set, u, 8), INTEGER_ROW(set, u, 16), \
        INTEGER_ROW(set, u, 32), INTEGER_ROW(set, u, 64), \
        REAL_ROW(set, f32), REAL_ROW(set, f64), REAL_ROW(scalar, long_double), \
        {[PASH_SUM] = set##_f32_SUM, scalar_complex_float_PROD}, \
        {[PASH_SUM] = set##_f64_SUM, scalar_complex_double_PROD}}
/* clang-format on */

#define TARGET_portable
INSTRUCTION_SET(portable);

#ifdef __x86_64__
#define TARGET_avx2 __attribute__((target("avx2")))
#define TARGET_avx512 __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl")))
INSTRUCTION_SET(avx2);
INSTRUCTION_SET(avx512);
#else
#define avx2_kernels portable_kernels
#define avx512_kernels portable_kernels
#endif

bool pash_cpu_has(enum pash_instructions instructions)
{
#ifdef __x86_64__
    __builtin_cpu_init();
    if (instructions == PASH_AVX2)
        return __builtin_cpu_supports("avx2");
    if (instructions == PASH_AVX512)
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
#endif
    return instructions == PASH_PORTABLE;
}

pash_kernel *pash_kernel_in(enum pash_instructions instructions, enum pash_element element,
                            enum pash_operator operation)
{
    static pash_kernel *const(*const sets[PASH_INSTRUCTION_SETS])[PASH_OPERATORS] = {
        portable_kernels, avx2_kernels, avx512_kernels};
    return sets[instructions][element][operation];
}
