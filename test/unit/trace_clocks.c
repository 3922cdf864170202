#include "diag/trace/clocks.h"

#include <criterion/criterion.h>

Test(trace_clocks, offset_and_drift_are_taken_out)
{
    /* Theirs is far ahead, and runs a quarter faster. */
    const uint64_t ahead = UINT64_C(1) << 60;
    const struct pash_clock clock = {{ahead, 1000, 0}, {ahead + 5000000, 4001000, 0}};

    cr_expect_eq(pash_clock_convert(&clock, ahead), 1000);
    cr_expect_eq(pash_clock_convert(&clock, ahead + 2500000), 2001000);
    cr_expect_eq(pash_clock_convert(&clock, ahead + 5000000), 4001000);
}
