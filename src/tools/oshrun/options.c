#include "tools/oshrun/options.h"

bool pash_take_count(const char *flag, const char *text, int *count, struct pash_problem *problem)
{
    return pash_parse_count(text, PASH_MOST_PES, count) ||
           PASH_REFUSE(problem, "%s needs a number from 1 to %d, not \"%s\"", flag, PASH_MOST_PES,
                       text);
}

int pash_options_size(const struct pash_options *options)
{
    int size = 0;
    for (size_t i = 0; i < options->program_count; i++)
        size += options->programs[i].count;
    return size;
}

const struct pash_program *pash_options_program(const struct pash_options *options, int rank)
{
    const struct pash_program *program = options->programs;
    for (; rank >= program->count; program++)
        rank -= program->count;
    return program;
}
