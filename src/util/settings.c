#include "util/settings.h"

#include "util/error.h"
#include "util/suggest.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum kind { FLAG, SWITCH, SIZE, NUMBER, SECONDS, CHOICE, TEXT };

struct row {
    const char *name;
    const char *old_name;
    enum kind kind;
    size_t offset;
    const char *fallback;
    const char *choices;
    const char *meaning;
};

static const struct row rows[] = {
#define SETTING(name, field, kind, fallback, choices, meaning)                    \
    {"SHMEM_" #name, "SMA_" #name, kind,   offsetof(struct pash_settings, field), \
     fallback,       choices,      meaning},
#include "util/settings.def"
#undef SETTING
};

/* The standard's own variables come first in the table; only they have SMA_ forms. */
enum { STANDARD_ROWS = 4 };

struct pash_settings pash_settings;

/* Not strtod, which follows the locale and takes signs, hexadecimal and "nan". */
static bool read_decimal(const char **text, long double *value)
{
    const char *at = *text;
    long double divisor = 1;
    bool has_digit = false;

    for (*value = 0; isdigit((unsigned char)*at); at++, has_digit = true)
        *value = *value * 10 + (*at - '0');
    if (*at == '.')
        for (at++; isdigit((unsigned char)*at); at++, has_digit = true) {
            *value = *value * 10 + (*at - '0');
            divisor *= 10;
        }
    *value /= divisor;
    if ((*at == 'e' || *at == 'E') && isdigit((unsigned char)at[1 + (at[1] == '+')])) {
        char *end = NULL;
        const long exponent = strtol(at + 1, &end, 10);
        for (long i = 0; i < exponent && i < 64; i++)
            *value *= 10;
        at = end;
    }
    *text = at;
    return has_digit;
}

static const char *skip_spaces(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

bool pash_parse_size(const char *text, uint64_t *bytes)
{
    static const char suffixes[] = "kmgt";
    long double value = 0;

    text = skip_spaces(text);
    if (!read_decimal(&text, &value))
        return false;
    text = skip_spaces(text);
    if (*text) {
        const char *suffix = strchr(suffixes, tolower((unsigned char)*text));
        if (!suffix)
            return false;
        value *= (long double)(UINT64_C(1) << (10 * (suffix - suffixes + 1)));
    }
    if (!(value < 0x1p63L))
        return false;
    *bytes = (uint64_t)value;
    *bytes += (long double)*bytes < value;
    return true;
}

static bool parse_number(const char *text, uint64_t *number)
{
    char *end = NULL;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && errno == 0 && !*end;
}

static bool parse_seconds(const char *text, double *seconds)
{
    long double value = 0;
    if (!read_decimal(&text, &value) || *text || !(value < 1e9L))
        return false;
    *seconds = (double)value;
    return true;
}

/* The position of `text` in "a|b|c", or -1. */
static int position_in(const char *choices, const char *text)
{
    for (int position = 0; *choices; position++) {
        const size_t length = strcspn(choices, "|");
        if (strlen(text) == length && strncasecmp(text, choices, length) == 0)
            return position;
        choices += length + (choices[length] == '|');
    }
    return -1;
}

bool pash_setting_means_off(const char *text)
{
    return position_in("0|off|no|false", text) >= 0;
}

bool pash_setting_means_on(const char *text)
{
    return position_in("1|on|yes|true", text) >= 0;
}

/* Returns NULL, or what a valid value looks like. */
static const char *parse_value(const struct row *row, const char *text, void *field)
{
    struct pash_amount *amount = field;

    switch (row->kind) {
    case FLAG:
        *(bool *)field = !pash_setting_means_off(text);
        return NULL;
    case SWITCH:
        *(bool *)field = pash_setting_means_on(text);
        return pash_setting_means_on(text) || pash_setting_means_off(text) ? NULL : "1 or 0";
    case SIZE:
        amount->is_set = pash_parse_size(text, &amount->value);
        return amount->is_set ? NULL : "a size such as 4096, 512m or 1.5G";
    case NUMBER:
        amount->is_set = parse_number(text, &amount->value);
        return amount->is_set ? NULL : "a whole number, 0 or more";
    case SECONDS:
        text = pash_setting_means_off(text) ? "0" : text;
        return parse_seconds(text, field) ? NULL : "a number of seconds such as 60 or 0.5";
    case CHOICE:
        text = pash_setting_means_off(text) ? "off" : pash_setting_means_on(text) ? "on" : text;
        *(int *)field = position_in(row->choices, text);
        return *(int *)field < 0 ? row->choices : NULL;
    case TEXT:
        *(const char **)field = text;
        return NULL;
    }
    return NULL;
}

/* Without the white space around it. This runs before main too, and allocates nothing. */
static const char *trimmed(const struct row *row, const char *text)
{
    static char copies[PASH_COUNT(rows)][PATH_MAX];
    char *copy = copies[row - rows];

    text = skip_spaces(text);
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    if (!text[length] || length >= PATH_MAX)
        return text;
    copy[length] = '\0';
    return memcpy(copy, text, length);
}

static bool has_off_value(const struct row *row)
{
    return row->kind == FLAG || row->kind == SWITCH || row->kind == SECONDS ||
           position_in(row->choices, "off") >= 0;
}

/* The row's value in the environment, or NULL; `name` gets the spelling that supplied it. */
static const char *look_up(const struct row *row, const char **name)
{
    *name = !getenv(row->name) && row - rows < STANDARD_ROWS ? row->old_name : row->name;
    const char *text = getenv(*name);
    if (!text)
        return NULL;
    text = trimmed(row, text);
    /* The standard makes 0 a size of the heap. */
    const bool is_size = row - rows < STANDARD_ROWS && isdigit((unsigned char)*text);
    return (*text || row->kind == FLAG) &&
                   (!pash_setting_means_off(text) || has_off_value(row) || is_size)
               ? text
               : NULL;
}

bool pash_settings_parse(struct pash_settings *settings, char *problem, size_t problem_size)
{
    *settings = (struct pash_settings){0};
    for (const struct row *row = rows; row < rows + PASH_COUNT(rows); row++) {
        const char *name = NULL;
        const char *text = look_up(row, &name);
        if (!text && !row->fallback[0])
            continue;
        void *field = (char *)settings + row->offset;
        const char *expected = parse_value(row, text ? text : row->fallback, field);
        if (!text && row->kind == SIZE)
            ((struct pash_amount *)field)->is_set = false;
        if (text && expected) {
            (void)snprintf(problem, problem_size, "%s=%.*s is invalid; use %s", name,
                           (int)pash_min(strcspn(text, "\r\n"), 100), text, expected);
            return false;
        }
    }
    return true;
}

void pash_settings_load(void)
{
    char problem[512];
    if (!pash_settings_parse(&pash_settings, problem, sizeof problem))
        pash_fatal("%s", problem);
    pash_messages_set_debug(pash_settings.debug);
}

void pash_settings_warn_unknown(void)
{
    /* The compiler wrappers read these. */
    enum { WRAPPER_NAMES = 3 };
    const char *names[WRAPPER_NAMES + PASH_COUNT(rows)] = {"SHMEM_CC", "SHMEM_CXX", "SHMEM_FC"};
    for (size_t i = 0; i < PASH_COUNT(rows); i++)
        names[WRAPPER_NAMES + i] = rows[i].name;

    for (char **entry = environ; entry && *entry; entry++) {
        if (strncmp(*entry, "SHMEM_", strlen("SHMEM_")) != 0)
            continue;
        char name[128];
        (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
        const char *nearest = pash_nearest_word(name, names, PASH_COUNT(names));
        if (strcmp(name, nearest) != 0)
            pash_warn("%s is not a setting and has no effect; the nearest name is %s", name,
                      nearest);
    }
}

void pash_settings_print(FILE *out)
{
    for (const struct row *row = rows; row < rows + PASH_COUNT(rows); row++) {
        const char *name = NULL;
        const char *text = look_up(row, &name);
        const char *fallback = row->fallback[0] ? row->fallback : "unset";
        if (text)
            (void)fprintf(out, "  %-23s %s (default: %s)\n", row->name, *text ? text : "set",
                          fallback);
        else
            (void)fprintf(out, "  %-23s %s\n", row->name, fallback);
        (void)fprintf(out, "      %s%s%s\n", row->meaning, row->choices[0] ? " Values: " : "",
                      row->choices);
    }
}
