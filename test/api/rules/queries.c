/* Queries, shmem_ptr, and which data is symmetric. */
#include "../cases.h"

#include <gnu/libc-version.h>
#include <locale.h>

#if SHMEM_MAJOR_VERSION != 1 || SHMEM_MINOR_VERSION != 6
#error "the version does not work in #if"
#endif

long initialised_global = 7;
long zeroed_global;
static const long constants[] = {11, 22, 33};
/* Relocated at load time and then made read-only, so its page differs from the constants'. */
static const struct {
    const long *pointer;
    long number;
} relocated = {constants, 44};

static bool is_neighbour(int pe)
{
    return shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, SHMEM_TEAM_SHARED) >= 0;
}

static bool shares_static_data(void)
{
    const char *setting = getenv("SHMEM_SHARE_STATIC");

    return !setting || strcmp(setting, "0") != 0;
}

CASE_ONCE(the_library_names_itself)
{
    char name[SHMEM_MAX_NAME_LEN];
    int major, minor, level, initialized;

    shmem_info_get_version(&major, &minor);
    CHECK(major == SHMEM_MAJOR_VERSION && minor == SHMEM_MINOR_VERSION);
    memset(name, 'x', sizeof name);
    shmem_info_get_name(name);
    CHECK(strcmp(name, SHMEM_VENDOR_STRING) == 0);
    shmem_query_thread(&level);
    CHECK_EQ(level, SHMEM_THREAD_MULTIPLE);
    shmem_query_initialized(&initialized);
    CHECK(initialized);
}

CASE_ONCE(every_pe_has_its_own_number)
{
    int *claims = TAKE(int, npes);

    CHECK(_my_pe() == me && _num_pes() == npes);
    for (int pe = 0; pe < npes; pe++) {
        CHECK_EQ(shmem_pe_accessible(pe), 1);
        shmem_int_atomic_inc(&claims[me], pe);
    }
    CHECK(!shmem_pe_accessible(-1) && !shmem_pe_accessible(npes));
    shmem_barrier_all();
    for (int pe = 0; pe < npes; pe++)
        CHECK_EQ(claims[pe], 1);
}

CASE(only_symmetric_addresses_are_accessible)
{
    static _Thread_local long per_thread;
    long *symmetric = TAKE(long, 1), *private = malloc(sizeof *private), on_stack;

    for (int pe = 0; pe < npes; pe++) {
        CHECK_EQ(shmem_addr_accessible(symmetric, pe), 1);
        CHECK_EQ(shmem_addr_accessible(&initialised_global, pe), 1);
        CHECK_EQ(shmem_addr_accessible(constants, pe), 1);
        on_stack = *private = 0;
        CHECK_EQ(shmem_addr_accessible(&on_stack, pe), 0);
        CHECK_EQ(shmem_addr_accessible(private, pe), 0);
        CHECK_EQ(shmem_addr_accessible(&per_thread, pe), 0);
        CHECK_EQ(shmem_addr_accessible(NULL, pe), 0);
        /* A variable and a constant of a shared library. */
        CHECK_EQ(shmem_addr_accessible(localeconv(), pe), 0);
        CHECK_EQ(shmem_addr_accessible(gnu_get_libc_version(), pe), 0);
    }
    CHECK(!shmem_addr_accessible(symmetric, -1) && !shmem_addr_accessible(symmetric, npes));
    free(private);
}

CASE_ONCE(every_kind_of_global_is_symmetric)
{
    static long local_static = 9;
    long *variables[] = {&initialised_global, &zeroed_global, &local_static};
    const long initial[] = {7, 0, 9};

    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        CHECK_EQ(shmem_long_atomic_swap(variables[i], 100 + me, right), initial[i]);
        shmem_barrier_all();
        CHECK_EQ(*variables[i], 100 + left);
    }
}

CASE_ONCE(const_globals_can_be_read)
{
    for (int pe = 0; pe < npes; pe++) {
        long got[3] = {0}, later = 0;

        CHECK_EQ(shmem_long_g(&constants[1], pe), 22);
        CHECK_EQ(shmem_long_g(&relocated.number, pe), 44);
        CHECK_EQ(shmem_long_atomic_fetch(&constants[2], pe), 33);
        shmem_long_iget(got, constants, 1, 2, 2, pe);
        CHECK(got[0] == 11 && got[1] == 33);
        shmem_long_get(got, constants, 3, pe);
        CHECK(memcmp(got, constants, sizeof got) == 0);
        shmem_long_get_nbi(&later, constants, 1, pe);
        shmem_quiet();
        CHECK_EQ(later, 11);
    }
}

CASE(const_globals_feed_collectives)
{
    long *sum = TAKE(long, 3), *copy = TAKE(long, 3), *all = TAKE(long, npes);

    CHECK_EQ(shmem_long_sum_reduce(SHMEM_TEAM_WORLD, sum, constants, 3), 0);
    CHECK_EQ(shmem_long_broadcast(SHMEM_TEAM_WORLD, copy, constants, 3, last), 0);
    CHECK_EQ(shmem_long_fcollect(SHMEM_TEAM_WORLD, all, constants, 1), 0);
    CHECK(sum[2] == 33 * npes && copy[2] == 33 && all[last] == 11);
}

static void check_pointers(long *words, bool is_shared)
{
    CHECK(shmem_ptr(words, me) == words);
    for (int pe = 0; pe < npes; pe++) {
        long *there = shmem_ptr(&words[me], pe);

        CHECK(shmem_team_ptr(reversed_team, &words[me], reversed(pe)) == there);
        if (pe != me)
            CHECK_EQ(there != NULL, is_neighbour(pe) && is_shared);
        if (there)
            __atomic_store_n(there, 100 + me, __ATOMIC_RELEASE);
        else
            shmem_long_atomic_set(&words[me], 100 + me, pe);
        if (me == 0)
            dawdle(); /* long enough for the others to fall asleep in their waits */
    }
    for (int pe = 0; pe < npes; pe++)
        shmem_long_wait_until(&words[pe], SHMEM_CMP_EQ, 100 + pe);
}

CASE_ONCE(a_store_through_shmem_ptr_ends_a_wait)
{
    static long static_words[64];

    CHECK(npes <= (int)COUNT_OF(static_words));
    check_pointers(TAKE(long, npes), true);
    check_pointers(static_words, shares_static_data());
    CHECK(!shmem_team_ptr(SHMEM_TEAM_INVALID, static_words, 0));
}

CASE_ONCE(the_shared_team_is_this_host)
{
    enum { LENGTH = 256 };
    char *host = take(LENGTH), other[LENGTH];

    CHECK_EQ(gethostname(host, LENGTH - 1), 0);
    shmem_barrier_all();
    for (int pe = 0; pe < npes; pe++) {
        shmem_getmem(other, host, LENGTH, pe);
        CHECK_EQ(is_neighbour(pe), strcmp(host, other) == 0);
    }
}

CASE(routines_with_nothing_to_do_do_nothing)
{
    long *word = TAKE(long, 1);

    shmem_long_p(word, me + 1, right);
    shmem_barrier_all();
    shmem_pcontrol(0);
    shmem_pcontrol(2, "anything", 1.5);
    shmem_pcontrol(1);
    shmem_clear_cache_inv();
    shmem_set_cache_inv();
    shmem_clear_cache_line_inv(word);
    shmem_set_cache_line_inv(word);
    shmem_udcflush();
    shmem_udcflush_line(word);
    CHECK_EQ(*word, left + 1);
}
