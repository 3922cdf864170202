/* "Did you mean ...?" */
#ifndef PASH_UTIL_SUGGEST_H
#define PASH_UTIL_SUGGEST_H

#include <stddef.h>

/* The candidate that the fewest edits turn `word` into; the first on a tie. `count` is not 0. */
const char *pash_nearest_word(const char *word, const char *const *candidates, size_t count);

#endif
