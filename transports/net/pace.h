/* Telling a stream of operations from lone ones.
 *
 * Acknowledgements alone cannot: with many peers, each has answered by the time the program comes
 * back to it, so every operation would look lone, and the cost of sending would keep it so. A
 * program streams when it posts operations back to back without waiting for anything. */
#ifndef PASH_TRANSPORTS_NET_PACE_H
#define PASH_TRANSPORTS_NET_PACE_H

#include "util/clock.h"

#include <pthread.h>
#include <stdbool.h>

struct pash_net_pace {
    bool streaming;    /* even an operation to an idle peer gathers */
    bool thread_aside; /* the progress thread's last look found a stream */
    unsigned starts;   /* of batches, since the program last waited */
    unsigned close_starts;
    unsigned primed;      /* for so many more starts, another long stream is expected */
    uint64_t returned_at; /* when the last start went back to the program */
    uint64_t posted_at_start;
    uint64_t posted_at_look;
    clockid_t streamer; /* the CPU time of the thread that began the stream */
    uint64_t run_at_look, looked_at;
};

enum {
    PASH_NET_PACE_UNTIMED_STARTS = 4, /* an exchange of a few messages pays for no clock */
    PASH_NET_PACE_CLOSE_STARTS = 12,
    /* Operations of a stream that primes, for how many starts, and the close ones that then do. */
    PASH_NET_PACE_LONG = 256,
    PASH_NET_PACE_PRIMED_STARTS = 64,
    PASH_NET_PACE_CLOSE_WHEN_PRIMED = 2,
    PASH_NET_PACE_GAP = 1000, /* ns of the program's own time for each operation */
    /* Operations between two looks of the thread that begin a stream, and that sustain one. */
    PASH_NET_PACE_BEGINS = 64,
    PASH_NET_PACE_SUSTAINS = 256,
};

/* Before an operation starts a batch; `posted` counts all operations. If it returns true, call
 * pash_net_pace_started afterwards. */
static inline bool pash_net_pace_starting(struct pash_net_pace *pace, uint64_t posted)
{
    if (pace->streaming || (++pace->starts <= PASH_NET_PACE_UNTIMED_STARTS && !pace->primed))
        return false;
    pace->primed -= pace->primed > 0;
    const bool close =
        pash_now() - pace->returned_at < (posted - pace->posted_at_start) * PASH_NET_PACE_GAP;
    pace->close_starts = close ? pace->close_starts + 1 : 0;
    pace->streaming = pace->close_starts >=
                      (pace->primed ? PASH_NET_PACE_CLOSE_WHEN_PRIMED : PASH_NET_PACE_CLOSE_STARTS);
    if (pace->streaming && pthread_getcpuclockid(pthread_self(), &pace->streamer) != 0)
        pace->streamer = CLOCK_MONOTONIC;
    pace->posted_at_start = posted;
    return true;
}

static inline void pash_net_pace_started(struct pash_net_pace *pace)
{
    pace->returned_at = pash_now();
}

static inline void pash_net_pace_waited(struct pash_net_pace *pace, uint64_t posted)
{
    if (pace->streaming && posted - pace->posted_at_start >= PASH_NET_PACE_LONG)
        pace->primed = PASH_NET_PACE_PRIMED_STARTS;
    pace->streaming = false;
    pace->starts = pace->close_starts = 0;
}

/* Whether the stream's thread has hardly run since the last look, because it waits for a core. That
 * pause is not the end of the stream, so the look is put off: at most for every PE's turn. */
static inline bool pash_net_pace_is_starved(struct pash_net_pace *pace, uint64_t now,
                                            unsigned pes_per_core)
{
    const uint64_t turn = 4 * PASH_MILLISECOND;
    struct timespec time;

    if (!pace->streaming || pes_per_core < 2 || clock_gettime(pace->streamer, &time) != 0)
        return false;
    const uint64_t run = (uint64_t)time.tv_sec * PASH_SECOND + (uint64_t)time.tv_nsec;
    if (run - pace->run_at_look < PASH_MILLISECOND && now - pace->looked_at < pes_per_core * turn)
        return true;
    pace->run_at_look = run;
    pace->looked_at = now;
    return false;
}

/* The progress thread's look. Returns whether it should leave the stream alone. */
static inline bool pash_net_pace_look(struct pash_net_pace *pace, uint64_t posted)
{
    const uint64_t needed = pace->thread_aside ? PASH_NET_PACE_SUSTAINS
                            : pace->streaming  ? 1
                                               : PASH_NET_PACE_BEGINS;
    pace->thread_aside = posted - pace->posted_at_look >= needed;
    pace->posted_at_look = posted;
    if (pace->streaming && !pace->thread_aside)
        pash_net_pace_waited(pace, posted);
    return pace->thread_aside;
}

#endif
