#include "core/memory/executable.h"
#include "core/memory/segment.h"

#include <criterion/criterion.h>

static long initialized = 1;
static long zeroed[1000];
static const long constant[4] = {1, 2, 3, 4};
static const long *const relocated = constant;

static bool is_writable(const struct pash_executable *executable, const void *address)
{
    for (size_t i = 0; i < executable->writable_count; i++)
        if ((const char *)address >= executable->writable[i].start &&
            (const char *)address < executable->writable[i].end)
            return true;
    return false;
}

Test(translation, tells_the_kinds_of_memory_apart)
{
    struct pash_executable executable;
    long local = 0;
    pash_executable_describe(&executable);
    cr_expect(is_writable(&executable, &initialized) && is_writable(&executable, &zeroed[999]));
    cr_expect(!is_writable(&executable, constant) && !is_writable(&executable, &local));
    cr_expect(pash_executable_is_constant(constant, sizeof constant));
    cr_expect(pash_executable_is_relocated(&relocated, sizeof(void *)));
    cr_expect_not(pash_executable_is_constant(&initialized, 1));
    cr_expect_not(pash_executable_is_constant(constant, SIZE_MAX));
}

Test(translation, maps_an_address_to_each_neighbours_copy)
{
    char own[256] = "";
    char neighbour[256] = "";
    char *views[] = {own, neighbour, NULL};
    struct pash_address address;
    pash_segments[PASH_SEGMENT_HEAP] = (struct pash_segment){own, sizeof own, views};

    cr_assert(pash_resolve(own + 248, 8, &address));
    cr_expect(address.segment == PASH_SEGMENT_HEAP && address.offset == 248);
    cr_expect_eq(pash_view(address, 1), neighbour + 248);
    cr_expect_null(pash_view(address, 2));

    cr_expect_not(pash_resolve(own + 249, 8, &address));
    cr_expect_not(pash_resolve(own + 8, SIZE_MAX - 7, &address));
    cr_expect_not(pash_resolve(neighbour + 1, 1, &address));
    cr_expect_not(pash_resolve(NULL, 1, &address));
    pash_segments[PASH_SEGMENT_HEAP] = (struct pash_segment){0};
}
