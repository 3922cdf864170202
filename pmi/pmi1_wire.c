#include "pmi/pmi1_wire.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char digits[] = "0123456789abcdef";

bool pash_pmi1_field(const char *reply, const char *name, char *value, size_t capacity)
{
    static const char separators[] = " \t\r\n";
    const size_t name_length = strlen(name);

    for (const char *word = reply; *word; word += strspn(word, separators)) {
        const size_t length = strcspn(word, separators);
        if (length > name_length && word[name_length] == '=' &&
            memcmp(word, name, name_length) == 0) {
            const size_t value_length = length - name_length - 1;
            if (value_length >= capacity)
                return false;
            memcpy(value, word + name_length + 1, value_length);
            value[value_length] = '\0';
            return true;
        }
        word += length;
    }
    return false;
}

static bool take_number(const char **text, int *number)
{
    char *end = NULL;

    errno = 0;
    const long value = strtol(*text, &end, 10);
    if (end == *text || errno || value < INT_MIN || value > INT_MAX)
        return false;
    *number = (int)value;
    *text = end;
    return true;
}

static bool take_text(const char **text, const char *expected)
{
    const size_t length = strlen(expected);
    if (strncmp(*text, expected, length) != 0)
        return false;
    *text += length;
    return true;
}

bool pash_pmi1_number(const char *text, int *number)
{
    return take_number(&text, number) && !*text;
}

void pash_pmi1_encode(const unsigned char *bytes, size_t size, char *text)
{
    for (size_t i = 0; i < size; i++) {
        *text++ = digits[bytes[i] >> 4];
        *text++ = digits[bytes[i] & 15];
    }
    *text = '\0';
}

bool pash_pmi1_decode(const char *text, unsigned char *bytes, size_t size)
{
    if (strspn(text, digits) != 2 * size || text[2 * size])
        return false;
    for (size_t i = 0; i < size; i++, text += 2)
        bytes[i] = (unsigned char)((strchr(digits, text[0]) - digits) << 4 |
                                   (strchr(digits, text[1]) - digits));
    return true;
}

bool pash_pmi1_mapping(const char *mapping, int size, int *host_of_rank)
{
    int covered = 0;

    if (!take_text(&mapping, "(vector"))
        return false;
    while (take_text(&mapping, ",(")) {
        int first = 0;
        int hosts = 0;
        int each = 0;
        if (!take_number(&mapping, &first) || !take_text(&mapping, ",") ||
            !take_number(&mapping, &hosts) || !take_text(&mapping, ",") ||
            !take_number(&mapping, &each) || !take_text(&mapping, ")") || first < 0 || hosts < 0 ||
            each < 0 || hosts > INT_MAX - first)
            return false;
        for (long long i = 0; i < (long long)hosts * each && covered < size; i++)
            host_of_rank[covered++] = first + (int)(i / each);
    }
    if (strcmp(mapping, ")") != 0 || covered == 0)
        return false;
    for (int rank = covered; rank < size; rank++)
        host_of_rank[rank] = host_of_rank[rank - covered];
    return true;
}
