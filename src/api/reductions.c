/* Team reductions and scans. */
#include "api/collectives.h"

static __attribute__((noinline)) int reduce(shmem_team_t team, void *dest, const void *source,
                                            size_t count, enum pash_element element,
                                            enum pash_operator operation,
                                            enum pash_collective_kind kind)
{
    struct pash_collective call =
        pash_describe_reduction(kind, dest, source, count, element, operation);
    return pash_team_collective(team, &call);
}

#define DEFINE(name, type, operation, kind)                                                     \
    PASH_ROUTINE(int, name, (shmem_team_t team, type * dest, const type *source, size_t count)) \
    {                                                                                           \
        return PASH_CALL(                                                                       \
            reduce(team, dest, source, count, PASH_ELEMENT_OF(type), operation, kind));         \
    }

#define DEFINE_BITWISE(name, type)                                 \
    DEFINE(shmem_##name##_and_reduce, type, PASH_AND, PASH_REDUCE) \
    DEFINE(shmem_##name##_or_reduce, type, PASH_OR, PASH_REDUCE)   \
    DEFINE(shmem_##name##_xor_reduce, type, PASH_XOR, PASH_REDUCE)
PASH_REDUCE_BITWISE_TYPES(DEFINE_BITWISE)

#define DEFINE_ORDERED(name, type)                                 \
    DEFINE(shmem_##name##_max_reduce, type, PASH_MAX, PASH_REDUCE) \
    DEFINE(shmem_##name##_min_reduce, type, PASH_MIN, PASH_REDUCE)
PASH_RMA_TYPES(DEFINE_ORDERED)

#define DEFINE_ARITHMETIC(name, type)                                \
    DEFINE(shmem_##name##_sum_reduce, type, PASH_SUM, PASH_REDUCE)   \
    DEFINE(shmem_##name##_prod_reduce, type, PASH_PROD, PASH_REDUCE) \
    DEFINE(shmem_##name##_sum_inscan, type, PASH_SUM, PASH_INSCAN)   \
    DEFINE(shmem_##name##_sum_exscan, type, PASH_SUM, PASH_EXSCAN)
PASH_REDUCE_ARITHMETIC_TYPES(DEFINE_ARITHMETIC)
