#include "tools/oshrun/words.h"

#include "util/error.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void *pash_grow(void *array, size_t count, size_t element_size)
{
    /* The capacity doubles whenever the count reaches a power of two. */
    if ((count & (count - 1)) == 0)
        array = reallocarray(array, 2 * count + 2, element_size);
    if (!array)
        pash_fatal_errno("allocate private memory", ENOMEM);
    memset((char *)array + count * element_size, 0, 2 * element_size);
    return array;
}

static PASH_PRINTF(1, 0) char *format_list(const char *format, va_list arguments)
{
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        pash_fatal_errno("allocate private memory", ENOMEM);
    return text;
}

char *pash_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *const text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

void pash_words_add(struct pash_words *words, const char *format, ...)
{
    va_list arguments;
    words->items = pash_grow(words->items, words->count, sizeof *words->items);
    va_start(arguments, format);
    words->items[words->count++] = format_list(format, arguments);
    va_end(arguments);
}

char *pash_words_join(const struct pash_words *words, const char *separator)
{
    size_t size = 1;
    for (size_t i = 0; i < words->count; i++)
        size += strlen(words->items[i]) + strlen(separator);
    char *const text = pash_calloc(size, 1);
    char *end = text;
    for (size_t i = 0; i < words->count; i++)
        end = stpcpy(stpcpy(end, i ? separator : ""), words->items[i]);
    return text;
}

void pash_words_free(struct pash_words *words)
{
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i]);
    free(words->items);
    *words = (struct pash_words){0};
}

static bool is_plain(char character, const char *punctuation)
{
    return isalnum((unsigned char)character) || strchr(punctuation, character);
}

void pash_words_print(const struct pash_words *words, char end, FILE *out)
{
    for (size_t i = 0; i < words->count; i++) {
        const char *const word = words->items[i];
        bool quoted = !*word;
        for (const char *at = word; *at; at++)
            quoted |= !is_plain(*at, "_./,+=@-:%");
        (void)fputs(quoted ? "'" : "", out);
        for (const char *at = word; *at; at++)
            (void)(*at == '\'' ? fputs("'\\''", out) : fputc(*at, out));
        (void)fprintf(out, "%s%c", quoted ? "'" : "", i + 1 < words->count ? ' ' : end);
    }
}

char *pash_word_escape(const char *word)
{
    char *const escaped = pash_calloc(strlen(word) + 1, 3);
    char *end = escaped;

    for (const char *at = word; *at; at++)
        if (is_plain(*at, at == word ? "_./" : "_./,+=@-"))
            *end++ = *at;
        else
            end += sprintf(end, "%%%02X", (unsigned char)*at);
    if (!*word)
        *end = '%';
    return escaped;
}

void pash_word_unescape(char *word)
{
    char *end = word;

    for (const char *at = word; *at; at++)
        if (*at != '%') {
            *end++ = *at;
        } else if (isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            const char digits[] = {at[1], at[2], '\0'};
            *end++ = (char)strtol(digits, NULL, 16);
            at += 2;
        }
    *end = '\0';
}

bool pash_parse_index(const char *text, int most, int *index)
{
    if (!*text || text[strspn(text, "0123456789")])
        return false;
    const long value = strtol(text, NULL, 10); /* an overflow gives LONG_MAX */
    if (value > most)
        return false;
    *index = (int)value;
    return true;
}

bool pash_parse_count(const char *text, int most, int *count)
{
    return text[strspn(text, "0")] && pash_parse_index(text, most, count);
}

bool pash_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}
