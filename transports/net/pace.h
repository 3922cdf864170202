/* Telling a stream of operations from lone ones.
 *
 * Acknowledgements alone cannot: with many peers, each has answered by the time the program comes
 * back to it, so every operation would look lone, and the cost of sending would keep it so. A
 * program streams when it posts operations back to back without waiting for anything. */
#ifndef PASH_TRANSPORTS_NET_PACE_H
#define PASH_TRANSPORTS_NET_PACE_H

#include "util/clock.h"

#include <stdbool.h>

struct pash_net_pace {
    bool streaming;    /* even an operation to an idle peer gathers */
    bool thread_aside; /* the progress thread's last look found a stream */
    unsigned starts;   /* of batches, since the program last waited */
    unsigned close_starts;
    uint64_t returned_at; /* when the last start went back to the program */
    uint64_t posted_at_start;
    uint64_t posted_at_look;
};

enum {
    PASH_NET_PACE_UNTIMED_STARTS = 4, /* an exchange of a few messages pays for no clock */
    PASH_NET_PACE_CLOSE_STARTS = 12,
    PASH_NET_PACE_GAP = 1000, /* ns of the program's own time for each operation */
    /* Operations between two looks of the thread that begin a stream, and that sustain one. */
    PASH_NET_PACE_BEGINS = 64,
    PASH_NET_PACE_SUSTAINS = 256,
};

/* Before an operation starts a batch; `posted` counts all operations. If it returns true, call
 * pash_net_pace_started afterwards. */
static inline bool pash_net_pace_starting(struct pash_net_pace *pace, uint64_t posted)
{
    if (pace->streaming || ++pace->starts <= PASH_NET_PACE_UNTIMED_STARTS)
        return false;
    const bool close =
        pash_now() - pace->returned_at < (posted - pace->posted_at_start) * PASH_NET_PACE_GAP;
    pace->close_starts = close ? pace->close_starts + 1 : 0;
    pace->streaming = pace->close_starts >= PASH_NET_PACE_CLOSE_STARTS;
    pace->posted_at_start = posted;
    return true;
}

static inline void pash_net_pace_started(struct pash_net_pace *pace)
{
    pace->returned_at = pash_now();
}

static inline void pash_net_pace_waited(struct pash_net_pace *pace)
{
    pace->streaming = false;
    pace->starts = pace->close_starts = 0;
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
        pash_net_pace_waited(pace);
    return pace->thread_aside;
}

#endif
