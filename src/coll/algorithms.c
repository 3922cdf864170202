#include "coll/algorithms.h"

#include "util/error.h"
#include "util/settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct pash_algorithms pash_algorithms;

/* In the order of enum pash_algorithm. */
static const char algorithm_names[] =
    "auto|flat|tree|binary|inline|direct|doubling|ring|chain|packed|bruck|leaders|bundles";
static const char *const instruction_names[PASH_INSTRUCTION_SETS] = {"portable", "avx2", "avx512"};

enum key_kind { ALGORITHM, INSTRUCTIONS, NUMBER };

static const struct key {
    const char *name;
    enum key_kind kind;
    size_t field;
    const char *values; /* between bars, but for a NUMBER */
} keys[] = {
#define FIELD(name) offsetof(struct pash_algorithms, name)
    {"sync", ALGORITHM, FIELD(sync), "auto|flat|tree|binary"},
    {"broadcast", ALGORITHM, FIELD(broadcast), "auto|inline|direct|tree|binary|chain"},
    {"reduce", ALGORITHM, FIELD(reduce), "auto|inline|direct|doubling|ring|leaders"},
    {"collect", ALGORITHM, FIELD(collect), "auto|inline|direct|doubling|leaders"},
    {"alltoall", ALGORITHM, FIELD(alltoall), "auto|inline|direct|packed|bruck|leaders|bundles"},
    {"gather", ALGORITHM, FIELD(gather), "auto|inline|direct|leaders"},
    {"kernels", INSTRUCTIONS, FIELD(kernels), "portable|avx2|avx512"},
    {"lanes", NUMBER, FIELD(stripes), "a whole number from 1 to 4096"},
    {"host_size", NUMBER, FIELD(host_size), "a whole number from 1 to 4096"},
    {"host_cycle", NUMBER, FIELD(host_cycle), "a whole number from 1 to 4096"},
#undef FIELD
};

enum { LARGEST_NUMBER = 4096 };

/* Which of the `words`, between bars, the text is; or -1. */
static int position_in(const char *words, const char *text, size_t length)
{
    for (int position = 0;; position++, words++) {
        const size_t span = strcspn(words, "|");
        if (span == length && strncasecmp(words, text, length) == 0)
            return position;
        words += span;
        if (!*words)
            return -1;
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
    const int position = position_in(key->values, text, length);
    if (position < 0)
        return false;
    if (key->kind == ALGORITHM)
        *(enum pash_algorithm *)field =
            (enum pash_algorithm)position_in(algorithm_names, text, length);
    else
        *(enum pash_instructions *)field = (enum pash_instructions)position;
    return true;
}

static bool parse_item(const char *item, size_t length, struct pash_algorithms *algorithms,
                       char *problem, size_t problem_size)
{
    length = trim(&item, length);
    const size_t name_length = strcspn(item, "=,");
    for (const struct key *key = keys; key < keys + PASH_COUNT(keys); key++) {
        if (position_in(key->name, item, trim(&item, name_length)) < 0)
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
