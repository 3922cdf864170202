/* simulate HOSTS PES-A-HOST SENDERS OPERATIONS: prints a row of the table in docs/scaling.md. */
#include "test/net/simulation.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    long numbers[4] = {0};

    for (int i = 1; argc == 5 && i < argc; i++)
        numbers[i - 1] = strtol(argv[i], NULL, 10);
    const struct simulation job = {(int)numbers[0], (int)numbers[1], (int)numbers[2], numbers[3]};
    if (job.hosts < 2 || job.pes_per_host < 1 || job.senders < 1 || job.operations < 1 ||
        job.senders > (long)job.hosts * job.pes_per_host) {
        fprintf(stderr, "usage: %s HOSTS PES-A-HOST SENDERS OPERATIONS\n", argv[0]);
        return 2;
    }
    const struct simulation_result result = simulate(job);
    printf("| %d x %d | %d | %zu | %.0f | %.0f%% | %.0f | %.1f | %.2f |\n", job.hosts,
           job.pes_per_host, job.senders, result.message_size,
           (double)job.operations / result.messages, 100 * result.fill, result.peers,
           result.memory / (1 << 20), result.busiest);
    return !result.adds_up;
}
