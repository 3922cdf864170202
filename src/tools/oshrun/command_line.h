/* Reads oshrun's command line, and the app file that may stand for the rest of it. */
#ifndef PASH_OSHRUN_COMMAND_LINE_H
#define PASH_OSHRUN_COMMAND_LINE_H

#include "tools/oshrun/options.h"

/* `arguments` ends with NULL, lacks argv[0], and must outlive `options`. */
bool pash_options_parse(struct pash_options *options, char *const *arguments,
                        struct pash_problem *problem);

#endif
