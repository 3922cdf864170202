/* What each flag does to the options. */
#ifndef PASH_OSHRUN_FLAG_VALUES_H
#define PASH_OSHRUN_FLAG_VALUES_H

#include "tools/oshrun/options.h"

/* Takes the flag at *cursor with its values, for the last of the programs. */
bool pash_flag_take(struct pash_options *options, char *const **cursor,
                    struct pash_problem *problem);

#endif
