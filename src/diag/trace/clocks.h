/* Every PE's clock in terms of PE 0's, from round trips at the first init and the latest finalize.
 */
#ifndef PASH_DIAG_TRACE_CLOCKS_H
#define PASH_DIAG_TRACE_CLOCKS_H

#include <stdint.h>

/* One moment on two clocks. */
struct pash_clock_reading {
    uint64_t theirs;
    uint64_t ours;
    uint64_t error; /* at most: half the round trip */
};

struct pash_clock {
    struct pash_clock_reading first;
    struct pash_clock_reading last;
};

/* A line through the two readings, which takes out a steady drift. */
static inline uint64_t pash_clock_convert(const struct pash_clock *clock, uint64_t theirs)
{
    const double passed = (double)(int64_t)(theirs - clock->first.theirs);
    const double whole = (double)(clock->last.theirs - clock->first.theirs);
    const double rate = whole > 0 ? (double)(clock->last.ours - clock->first.ours) / whole : 1;
    return clock->first.ours + (uint64_t)(int64_t)(passed * rate);
}

void pash_clocks_start(void);
/* PE 0 measures, and later releases the others, which answer it until then. The result is by PE. */
const struct pash_clock *pash_clocks_measure(void);
void pash_clocks_release(void);
void pash_clocks_answer(void);

#endif
