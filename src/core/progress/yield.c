/* A yield forfeits the rest of the thread's time slice, so PEs that take turns on a core would give
 * a busy program there a whole slice for each turn. Since Linux 6.12 any thread may ask for shorter
 * slices, with its share of the core unchanged. Older kernels ignore the request. */
#include "core/progress/yield.h"

#include "core/job/job.h"
#include "util/clock.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHORTEST_SLICE (100 * PASH_MICROSECOND)
/* The least of the kernel's default slices. */
#define COSTLY_YIELD (700 * PASH_MICROSECOND)
/* A stall counts for at most a usual slice, so that it takes several to be believed. */
#define MOST_COUNTED (4 * PASH_MILLISECOND)
#define CONVINCING_LOSS (30 * PASH_MILLISECOND)

/* In one wait, for all PEs of a core. More would crowd out a PE that has work to do. */
enum { BRIEF_YIELDS = 64 };

/* The first version of the kernel's struct sched_attr, which older C libraries lack. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice, deadline, period;
};

/* A leaky bucket, as the time when it will be empty. It fills while costly yields take over a third
 * of the time. */
static PASH_THREAD_LOCAL uint64_t loss_ends;
/* While it is empty only some yields are timed, since the clock would add 3% to each. */
enum { SAMPLED = 7 };
static PASH_THREAD_LOCAL unsigned untimed;

static bool shorten_slices(struct scheduling *before)
{
    if (syscall(SYS_sched_getattr, 0, before, sizeof *before, 0) != 0 ||
        before->policy != SCHED_OTHER || before->slice <= SHORTEST_SLICE)
        return false;
    struct scheduling shorter = *before;
    shorter.slice = SHORTEST_SLICE;
    return syscall(SYS_sched_setattr, 0, &shorter, 0) == 0;
}

void pash_ask_for_short_slices(void)
{
    (void)shorten_slices(&(struct scheduling){0});
}

bool pash_yield_is_costly(uint64_t now)
{
    return now + CONVINCING_LOSS < loss_ends;
}

void pash_yield(uint64_t now, unsigned earlier)
{
    const bool brief = earlier * pash_job.pes_per_core < BRIEF_YIELDS;
    struct scheduling before = {0};
    const bool shortened = brief && pash_yield_is_costly(now) && shorten_slices(&before);

    (void)sched_yield();
    if (shortened) /* fails only if the thread was made nicer meanwhile */
        (void)syscall(SYS_sched_setattr, 0, &before, 0);
    if (loss_ends <= now && ++untimed % SAMPLED)
        return;
    const uint64_t lost = pash_now() - now;
    if (lost > COSTLY_YIELD * pash_sleep_factor())
        loss_ends = pash_min(pash_max(loss_ends, now) + 3 * pash_min(lost, MOST_COUNTED),
                             now + 3 * CONVINCING_LOSS);
}
