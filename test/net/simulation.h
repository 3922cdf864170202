/* A large job's streams, on the real protocol and the back end in memory. */
#ifndef PASH_TEST_NET_SIMULATION_H
#define PASH_TEST_NET_SIMULATION_H

#include <stdbool.h>
#include <stddef.h>

struct simulation {
    int hosts, pes_per_host;
    int senders;     /* the first so many PEs */
    long operations; /* random adds by each, to other hosts, and then a quiet */
};

/* Of a sender, on average. */
struct simulation_result {
    double messages; /* with the answers that it gets */
    double fill;     /* the share of its batches' room that is used */
    double peers;
    double memory; /* bytes of message buffers that it touched */
    size_t message_size;
    double busiest; /* the most messages that a PE of the last host got, against their mean */
    bool adds_up;
};

struct simulation_result simulate(struct simulation job);

#endif
