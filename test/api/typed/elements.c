#include "typed.h"

#define DEFINE_ELEMENT(name, type)                             \
    static void make_##name(void *element, uint64_t seed)      \
    {                                                          \
        *(type *)element = (type)(int64_t)check_random(&seed); \
    }                                                          \
    static bool same_##name(const void *a, const void *b)      \
    {                                                          \
        return *(const type *)a == *(const type *)b;           \
    }                                                          \
    const struct element element_##name = {sizeof(type), make_##name, same_##name};
PASH_REDUCE_ARITHMETIC_TYPES(DEFINE_ELEMENT)

#define DEFINE_SIZED_ELEMENT(bits, size)                  \
    static void make_##bits(void *element, uint64_t seed) \
    {                                                     \
        fill_bytes(element, size, seed);                  \
    }                                                     \
    static bool same_##bits(const void *a, const void *b) \
    {                                                     \
        return memcmp(a, b, size) == 0;                   \
    }                                                     \
    const struct element element_##bits = {size, make_##bits, same_##bits};
PASH_RMA_SIZES(DEFINE_SIZED_ELEMENT)

void make_source(const struct element *type, void *array, size_t count, int pe)
{
    for (size_t i = 0; i < count; i++)
        type->make(element_at(type, array, i), seed_of(pe, i));
}

void check_elements(const char *label, const char *routine, const struct element *type,
                    const void *got, const void *wanted, size_t count)
{
    for (size_t i = 0; i < count; i++)
        CHECK_THAT(type->same(element_at(type, got, i), element_at(type, wanted, i)),
                   "%s %s: element %zu is wrong", label, routine, i);
}

void store_bits(void *word, size_t size, uint64_t bits)
{
    uint16_t bits16 = (uint16_t)bits;
    uint32_t bits32 = (uint32_t)bits;

    memcpy(word, size == 2 ? (void *)&bits16 : size == 4 ? (void *)&bits32 : (void *)&bits, size);
}

uint64_t load_bits(const void *word, size_t size)
{
    uint16_t bits16 = 0;
    uint32_t bits32 = 0;
    uint64_t bits64 = 0;

    memcpy(size == 2 ? (void *)&bits16 : size == 4 ? (void *)&bits32 : (void *)&bits64, word, size);
    return bits16 | bits32 | bits64;
}
