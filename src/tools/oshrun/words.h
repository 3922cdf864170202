/* Growing lists of strings, for command lines and environments. oshrun is short-lived: its strings
 * last until it exits. */
#ifndef PASH_OSHRUN_WORDS_H
#define PASH_OSHRUN_WORDS_H

#include "util/compiler.h"

#include <stdbool.h>
#include <stdio.h>

struct pash_words {
    char **items; /* ends with NULL, once there is one */
    size_t count;
};

/* Makes room for one more zeroed element, and a zeroed one after it. */
void *pash_grow(void *array, size_t count, size_t element_size);

char *pash_format(const char *format, ...) PASH_PRINTF(1, 2) __attribute__((returns_nonnull));
void pash_words_add(struct pash_words *words, const char *format, ...) PASH_PRINTF(2, 3);
char *pash_words_join(const struct pash_words *words, const char *separator);
void pash_words_free(struct pash_words *words);

/* Prints a command so that a shell would read back the same words. */
void pash_words_print(const struct pash_words *words, char end, FILE *out);

/* Launchers and their remote shells split, drop or take for their own such words as "a b", "", ":"
 * and "--mca". Escaped with %XX, any word passes through unharmed. */
char *pash_word_escape(const char *word);
void pash_word_unescape(char *word);

/* Reads a number from 1 to `most`, written in digits alone. */
bool pash_parse_count(const char *text, int most, int *count);
/* The same, from 0. */
bool pash_parse_index(const char *text, int most, int *index);

bool pash_starts_with(const char *text, const char *prefix);

#endif
