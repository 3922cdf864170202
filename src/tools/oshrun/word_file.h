/* Files whose lines are command lines: app files, Hydra's config files and tune files. */
#ifndef PASH_OSHRUN_WORD_FILE_H
#define PASH_OSHRUN_WORD_FILE_H

#include "tools/oshrun/problem.h"
#include "tools/oshrun/words.h"

/* The words last until oshrun exits. */
typedef bool pash_line_reader(void *context, const struct pash_words *words,
                              struct pash_problem *problem);

/* Gives `read` each line that has words. Quotes, backslashes and # act as in a shell, but nothing
 * is expanded. `kind` names the file in messages, which also get its path and line. */
bool pash_word_file_read(const char *kind, const char *path, pash_line_reader *read, void *context,
                         struct pash_problem *problem);

#endif
