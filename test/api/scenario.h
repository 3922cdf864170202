/* For programs in which each scenario needs a job of its own. */
#ifndef TEST_API_SCENARIO_H
#define TEST_API_SCENARIO_H

#include "check.h"

#include <stdbool.h>

struct scenario {
    const char *name;
    void (*play)(void);
};

/* The program's second argument. */
static unsigned long long scenario_number;

#define SCENARIO(function)  \
    {                       \
#function, function \
    }

/* Plays the scenario that the first argument names. */
static inline int play_scenario(const struct scenario *scenarios, size_t count, char **argv)
{
    for (size_t i = 0; argv[1] && i < count; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenario_number = argv[2] ? strtoull(argv[2], NULL, 10) : 0;
            scenarios[i].play();
            return 0;
        }
    }
    fputs("no scenario has that name\n", stderr);
    return 2;
}

static inline int next_pe(void)
{
    return (shmem_my_pe() + 1) % shmem_n_pes();
}

static inline int previous_pe(void)
{
    return (shmem_my_pe() + shmem_n_pes() - 1) % shmem_n_pes();
}

#endif
