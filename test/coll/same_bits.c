/* Sums whose rounding depends on their order must give every PE the same bytes, whoever comes late.
 * PE 0 prints a digest, for comparing runs. */
#include "check.h"

#include <math.h>

enum { MOST = 40000, REPEATS = 3 };

static uint64_t digest_of(const void *data, size_t bytes)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < bytes; i++)
        digest = (digest ^ ((const unsigned char *)data)[i]) * 0x100000001b3U;
    return digest;
}

static uint64_t agreed(uint64_t digest)
{
    static uint64_t extremes[2];
    extremes[0] = digest;
    extremes[1] = ~digest;
    shmem_uint64_max_reduce(SHMEM_TEAM_WORLD, extremes, extremes, 2);
    CHECK_THAT(extremes[0] == ~extremes[1], "the PEs have different results");
    return digest;
}

static double term(int pe, size_t index)
{
    uint64_t state = (uint64_t)pe << 32 | index;
    const uint64_t bits = check_random(&state);
    return (double)(int64_t)bits / (double)(UINT64_C(1) << (40 + bits % 23)) / 3;
}

#define DEFINE_SUM(name, type)                                            \
    static uint64_t name##_sum(size_t count, int late_pe)                 \
    {                                                                     \
        static type source[MOST];                                         \
        static type dest[MOST];                                           \
        memset(dest, shmem_my_pe(), count * sizeof *dest);                \
        for (size_t i = 0; i < count; i++)                                \
            source[i] = (type)term(shmem_my_pe(), i);                     \
        if (shmem_my_pe() == late_pe)                                     \
            usleep(500);                                                  \
        shmem_##name##_sum_reduce(SHMEM_TEAM_WORLD, dest, source, count); \
        double sum = 0;                                                   \
        double scale = 0;                                                 \
        for (int pe = 0; pe < shmem_n_pes(); pe++) {                      \
            sum += term(pe, count - 1);                                   \
            scale += fabs(term(pe, count - 1));                           \
        }                                                                 \
        CHECK(fabs((double)dest[count - 1] - sum) <= scale * 1e-5);       \
        return agreed(digest_of(dest, count * sizeof *dest));             \
    }
DEFINE_SUM(float, float)
DEFINE_SUM(double, double)
DEFINE_SUM(longdouble, long double)
DEFINE_SUM(complexd, double _Complex)

int main(void)
{
    static const size_t counts[] = {1, 3, 13, 100, 3001, MOST};
    static uint64_t (*const sums[])(size_t, int) = {float_sum, double_sum, longdouble_sum,
                                                    complexd_sum};
    shmem_init();
    uint64_t digest = 0;
    for (size_t i = 0; i < COUNT_OF(counts) * COUNT_OF(sums); i++) {
        const size_t count = counts[i / COUNT_OF(sums)];
        const uint64_t first = sums[i % COUNT_OF(sums)](count, 0);
        for (int repeat = 1; repeat < REPEATS; repeat++)
            CHECK_EQ(sums[i % COUNT_OF(sums)](count, repeat * 3 % shmem_n_pes()), first);
        digest = digest * 31 + first;
    }
    if (shmem_my_pe() == 0)
        printf("digest %llx\n", (unsigned long long)digest);
    shmem_finalize();
    return 0;
}
