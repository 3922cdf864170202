#include "util/suggest.h"

#include "util/compiler.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

enum { LONGEST_WORD = 128 };

/* Levenshtein distance, ignoring case and anything past LONGEST_WORD of `a`. */
static size_t edit_distance(const char *a, const char *b)
{
    const size_t length = strnlen(a, LONGEST_WORD);
    size_t row[LONGEST_WORD + 1];

    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *b; b++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            const size_t replaced =
                diagonal + (tolower((unsigned char)a[i - 1]) != tolower((unsigned char)*b));
            diagonal = row[i];
            row[i] = pash_min(replaced, pash_min(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

const char *pash_nearest_word(const char *word, const char *const *candidates, size_t count)
{
    const char *nearest = candidates[0];
    size_t least = SIZE_MAX;

    for (size_t i = 0; i < count; i++) {
        if (strcmp(word, candidates[i]) == 0)
            return candidates[i];
        const size_t distance = edit_distance(word, candidates[i]);
        if (distance < least) {
            least = distance;
            nearest = candidates[i];
        }
    }
    return nearest;
}
