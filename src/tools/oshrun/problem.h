/* Why the user's input was refused. Parsers return it, so that tests can read it. */
#ifndef PASH_OSHRUN_PROBLEM_H
#define PASH_OSHRUN_PROBLEM_H

#include <stdbool.h>
#include <stdio.h>

struct pash_problem {
    char text[1024];
};

/* Sets the text, and is false. */
#define PASH_REFUSE(problem, ...) \
    ((void)snprintf((problem)->text, sizeof(problem)->text, __VA_ARGS__), false)

#endif
