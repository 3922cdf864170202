#include "coll/algorithms.h"

#include "util/error.h"
#include "util/settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct pash_algorithms pash_algorithms;

static const char *const algorithm_names[PASH_ALGORITHM_COUNT] = {
    "auto",     "flat", "tree",  "binary", "inline", "direct",
    "doubling", "ring", "chain", "packed", "bruck"};
static const char *const instruction_names[PASH_INSTRUCTION_SETS] = {"portable", "avx2", "avx512"};

enum key_kind { ALGORITHM, INSTRUCTIONS, NUMBER };

static const struct key {
    const char *name;
    enum key_kind kind;
    size_t field;
    const char *values; /* between bars, but for a NUMBER */
} keys[] = {
#define KEY(name, kind, values)                                     \
    {                                                               \
#name, kind, offsetof(struct pash_algorithms, name), values \
    }
    KEY(sync, ALGORITHM, "auto|flat|tree|binary"),
    KEY(broadcast, ALGORITHM, "auto|inline|direct|tree|binary|chain"),
    KEY(reduce, ALGORITHM, "auto|inline|direct|doubling|ring"),
    KEY(collect, ALGORITHM, "auto|inline|direct|doubling"),
    KEY(alltoall, ALGORITHM, "auto|inline|direct|packed|bruck"),
    KEY(gather, ALGORITHM, "auto|inline|direct"),
    KEY(kernels, INSTRUCTIONS, "portable|avx2|avx512"),
    KEY(lanes, NUMBER, "a whole number from 1 to 4096"),
    KEY(host_size, NUMBER, "a whole number from 1 to 4096"),
    KEY(host_cycle, NUMBER, "a whole number from 1 to 4096"),
#undef KEY
};

enum { LARGEST_NUMBER = 4096 };

static bool is_word(const char *word, const char *text, size_t length)
{
    return strlen(word) == length && strncasecmp(word, text, length) == 0;
}

static int position_of(const char *const *words, int count, const char *text, size_t length)
{
    for (int position = 0; position < count; position++)
        if (is_word(words[position], text, length))
            return position;
    return -1;
}

static bool is_among(const char *values, const char *text, size_t length)
{
    for (;; values++) {
        const size_t span = strcspn(values, "|");
        if (span == length && strncasecmp(values, text, length) == 0)
            return true;
        values += span;
        if (!*values)
            return false;
    }
}

/* Drops the white space around the `length` bytes at `*text`, and returns how many are left. */
static size_t trim(const char **text, size_t length)
{
    for (; length > 0 && isspace((unsigned char)**text); length--)
        ++*text;
    while (length > 0 && isspace((unsigned char)(*text)[length - 1]))
        length--;
    return length;
}

static bool store_value(const struct key *key, const char *text, size_t length, void *field)
{
    length = trim(&text, length);
    if (key->kind == NUMBER) {
        char *end = NULL;
        const long number = strtol(text, &end, 10);
        *(int *)field = (int)number;
        return end == text + length && number >= 1 && number <= LARGEST_NUMBER;
    }
    if (!is_among(key->values, text, length))
        return false;
    if (key->kind == ALGORITHM)
        *(enum pash_algorithm *)field =
            (enum pash_algorithm)position_of(algorithm_names, PASH_ALGORITHM_COUNT, text, length);
    else
        *(enum pash_instructions *)field = (enum pash_instructions)position_of(
            instruction_names, PASH_INSTRUCTION_SETS, text, length);
    return true;
}

static bool parse_item(const char *item, size_t length, struct pash_algorithms *algorithms,
                       char *problem, size_t problem_size)
{
    length = trim(&item, length);
    const size_t name_length = strcspn(item, "=,");
    for (const struct key *key = keys; key < keys + PASH_COUNT(keys); key++) {
        if (!is_word(key->name, item, trim(&item, name_length)))
            continue;
        if (name_length < length &&
            store_value(key, item + name_length + 1, length - name_length - 1,
                        (char *)algorithms + key->field))
            return true;
        (void)snprintf(problem, problem_size, "\"%.*s\" is not valid; %s takes %s", (int)length,
                       item, key->name, key->values);
        return false;
    }
    (void)snprintf(
        problem, problem_size,
        "\"%.*s\" is not valid; write NAME=VALUE, where NAME is sync, broadcast, reduce, "
        "collect, alltoall, gather, kernels, lanes, host_size or host_cycle",
        (int)length, item);
    return false;
}

bool pash_algorithms_parse(const char *text, struct pash_algorithms *algorithms, char *problem,
                           size_t problem_size)
{
    *algorithms = (struct pash_algorithms){.kernels = PASH_AVX512};
    while (!pash_cpu_has(algorithms->kernels))
        algorithms->kernels--;
    while (text && *(text += strspn(text, ", \t\n\v\f\r"))) {
        const size_t length = strcspn(text, ",");
        if (!parse_item(text, length, algorithms, problem, problem_size))
            return false;
        text += length;
    }
    if (pash_cpu_has(algorithms->kernels))
        return true;
    (void)snprintf(problem, problem_size, "this CPU lacks %s; use kernels=portable",
                   instruction_names[algorithms->kernels]);
    return false;
}

void pash_algorithms_load(void)
{
    char problem[256];
    if (!pash_algorithms_parse(pash_settings.algorithms, &pash_algorithms, problem, sizeof problem))
        pash_fatal("SHMEM_ALGORITHMS: %s", problem);
    pash_debug("reductions use the %s kernels", instruction_names[pash_algorithms.kernels]);
}
