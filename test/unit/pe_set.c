#include "util/pe_set.h"

#include <criterion/criterion.h>

Test(pe_set, translates_both_ways_with_a_negative_stride)
{
    const struct pash_pe_set set = {.start = 7, .stride = -3, .size = 3};
    const int expected[] = {-1, 2, -1, -1, 1, -1, -1, 0, -1, -1, -1};
    for (int pe = 0; pe <= 10; pe++)
        cr_expect_eq(pash_pe_set_index(&set, pe), expected[pe]);
    cr_expect_eq(pash_pe_set_at(&set, 2), 1);
}

Test(pe_set, strides_through_a_list)
{
    const int neighbours[] = {0, 1, 5, 8};
    const struct pash_pe_set set = {.start = 1, .stride = 2, .size = 2, .list = neighbours};
    cr_expect_eq(pash_pe_set_at(&set, 1), 8);
    cr_expect_eq(pash_pe_set_index(&set, 8), 1);
    cr_expect_eq(pash_pe_set_index(&set, 5), -1);
}
