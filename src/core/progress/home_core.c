#include "core/progress/home_core.h"

#include "core/job/job.h"
#include "util/clock.h"
#include "util/error.h"

#include <errno.h>
#include <sched.h>

/* A move takes some tens of microseconds, and the kernel may have its reasons to undo it. */
#define LEAST_STAY (10 * PASH_MILLISECOND)

static PASH_THREAD_LOCAL bool has_home;
static int home;
static uint64_t next_move;

void pash_home_core_choose(void)
{
    const struct pash_seating *seating = &pash_job.seating;
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 ||
        CPU_COUNT(&allowed) != seating->cores)
        return;
    /* In blocks, so that hosts share few cores: the scheduler divides a core evenly between
     * sessions or control groups, even while all of one only yield. */
    long before =
        (long)(seating->earlier_pes + pash_job.local_rank) * seating->cores / seating->pes;
    while (!CPU_ISSET((size_t)home, &allowed) || before-- > 0)
        home++;
    has_home = true;
}

void pash_home_core_return(uint64_t now)
{
    cpu_set_t allowed;
    cpu_set_t only_home;

    if (!has_home || now < next_move || sched_getcpu() == home)
        return;
    next_move = now + LEAST_STAY;
    CPU_ZERO(&only_home);
    CPU_SET((size_t)home, &only_home);
    /* The program may have bound the thread since. */
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || !CPU_ISSET((size_t)home, &allowed) ||
        sched_setaffinity(0, sizeof only_home, &only_home) != 0)
        return;
    if (sched_setaffinity(0, sizeof allowed, &allowed) != 0)
        pash_fatal_errno("restore this PE's set of cores", errno);
}
