/* Every typed routine and every generic is reached through a small adapter, made from the type
 * tables. One untyped driver for each family then checks the results. */
#ifndef TEST_API_TYPED_H
#define TEST_API_TYPED_H

#include "../cases.h"
#include "api/type_tables.h"

/* The four ways to call a routine. */
#define TYPED(name, routine, ...) shmem_##name##_##routine(__VA_ARGS__)
#define GENERIC(name, routine, ...) shmem_##routine(__VA_ARGS__)
#define TYPED_CTX(name, routine, ...) shmem_ctx_##name##_##routine(reversed_ctx, __VA_ARGS__)
#define GENERIC_CTX(name, routine, ...) shmem_##routine(reversed_ctx, __VA_ARGS__)

/* What a driver needs to know of a type. */
struct element {
    size_t size;
    /* Stores a value that depends on `seed` and uses the type's whole width. */
    void (*make)(void *element, uint64_t seed);
    bool (*same)(const void *a, const void *b);
};

#define DECLARE_ELEMENT(name, type) extern const struct element element_##name;
PASH_REDUCE_ARITHMETIC_TYPES(DECLARE_ELEMENT)
PASH_RMA_SIZES(DECLARE_ELEMENT)

/* Room for one element of any type. */
typedef union {
    long double real;
    double _Complex pair;
    char bytes[16];
} any_element;

static inline void *element_at(const struct element *type, const void *array, size_t index)
{
    return (char *)array + index * type->size;
}

/* The seed of element `index` in the source array of `pe`. */
static inline uint64_t seed_of(int pe, size_t index)
{
    return (uint64_t)(pe + 1) << 32 | index;
}

void make_source(const struct element *type, void *array, size_t count, int pe);

/* Fails unless the arrays are equal. */
void check_elements(const char *label, const char *routine, const struct element *type,
                    const void *got, const void *wanted, size_t count);

/* Between a word of 2, 4 or 8 bytes and its bits. */
void store_bits(void *word, size_t size, uint64_t bits);
uint64_t load_bits(const void *word, size_t size);

#endif
