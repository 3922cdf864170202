/* Noticing that peers' RMA keeps this PE busy. A software provider serves it inside a poll and
 * reports nothing, so a PE that waits would doze off, and each transfer would have to wake it. */
#ifndef PASH_TRANSPORTS_NET_SERVING_H
#define PASH_TRANSPORTS_NET_SERVING_H

#include "util/clock.h"

#include <stdbool.h>

struct pash_net_serving {
    uint64_t quickest; /* of late, an empty poll's time */
    uint64_t last_long;
    unsigned long_in_a_row;
};

/* For a poll that reported nothing. An interrupt may lengthen one, but not several in a row. */
static inline bool pash_net_has_served(struct pash_net_serving *serving, uint64_t began,
                                       uint64_t ended)
{
    const uint64_t least = 2 * PASH_MICROSECOND; /* for a system call each way */
    const uint64_t certain = 100 * PASH_MICROSECOND;
    const uint64_t took = ended - began;

    serving->quickest = pash_min(took, serving->quickest + serving->quickest / 256 + 1);
    if (took < least + 4 * serving->quickest && took < certain)
        return false;
    serving->long_in_a_row =
        began - serving->last_long < 2 * certain ? serving->long_in_a_row + 1 : 0;
    serving->last_long = ended;
    return took >= certain || serving->long_in_a_row >= 8;
}

#endif
