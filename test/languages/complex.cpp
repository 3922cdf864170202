// Complex reductions take std::complex and _Complex alike, by typed and by generic name.
#include "check.h"

#include <complex>

namespace
{

long sync_array[SHMEM_REDUCE_SYNC_SIZE];

// Element is what the library is given, and has the layout of std::complex<Real>.
template <class Real, class Element> struct Case {
    typedef std::complex<Real> Value;
    static Element source, dest, work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];

    static Value of(int pe)
    {
        return Value(Real(pe + 1), Real(2 - pe));
    }

    static Value sum(int pes)
    {
        return pes == 0 ? Value(0) : sum(pes - 1) + of(pes - 1);
    }

    static Value product(int pes)
    {
        return pes == 0 ? Value(1) : product(pes - 1) * of(pes - 1);
    }

    static void store(Element *element, Value value)
    {
        memcpy(static_cast<void *>(element), &value, sizeof value);
        shmem_barrier_all();
    }

    static void expect(int line, Value expected)
    {
        Value got;

        memcpy(static_cast<void *>(&got), &dest, sizeof got);
        CHECK_THAT(got == expected, "line %d gives (%g, %g)", line, got.real(), got.imag());
        store(&dest, Value(-99, -99));
    }
};

template <class Real, class Element> Element Case<Real, Element>::source;
template <class Real, class Element> Element Case<Real, Element>::dest;
template <class Real, class Element>
Element Case<Real, Element>::work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];

} // namespace

#define ON_TEAM(routine, expected)                                   \
    CHECK_EQ(routine(SHMEM_TEAM_WORLD, &C::dest, &C::source, 1), 0); \
    C::expect(__LINE__, expected)

#define ON_ACTIVE_SET(routine, expected)                               \
    routine(&C::dest, &C::source, 1, 0, 0, npes, C::work, sync_array); \
    C::expect(__LINE__, expected)

#define CHECK_TYPE(name, Real, Element)                              \
    do {                                                             \
        typedef Case<Real, Element> C;                               \
        C::store(&C::source, C::of(me));                             \
        ON_TEAM(shmem_sum_reduce, C::sum(npes));                     \
        ON_TEAM(shmem_prod_reduce, C::product(npes));                \
        ON_TEAM(shmem_sum_inscan, C::sum(me + 1));                   \
        ON_TEAM(shmem_sum_exscan, C::sum(me));                       \
        ON_TEAM(shmem_##name##_sum_reduce, C::sum(npes));            \
        ON_TEAM(shmem_##name##_prod_reduce, C::product(npes));       \
        ON_TEAM(shmem_##name##_sum_inscan, C::sum(me + 1));          \
        ON_TEAM(shmem_##name##_sum_exscan, C::sum(me));              \
        ON_ACTIVE_SET(shmem_##name##_sum_to_all, C::sum(npes));      \
        ON_ACTIVE_SET(shmem_##name##_prod_to_all, C::product(npes)); \
    } while (0)

int main()
{
    shmem_init();
    const int me = shmem_my_pe(), npes = shmem_n_pes();

    CHECK_TYPE(complexf, float, std::complex<float>);
    CHECK_TYPE(complexd, double, std::complex<double>);
    CHECK_TYPE(complexf, float, float _Complex);
    CHECK_TYPE(complexd, double, double _Complex);
    shmem_finalize();
}
