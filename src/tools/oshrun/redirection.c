#include "tools/oshrun/redirection.h"

#include "tools/oshrun/words.h"
#include "util/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

bool pash_redirection_take_reader(struct pash_redirection *redirection, const char *text,
                                  struct pash_problem *problem)
{
    if (strcasecmp(text, "none") == 0)
        redirection->reader = PASH_INPUT_NONE;
    else if (strcasecmp(text, "all") == 0)
        redirection->reader = PASH_INPUT_ALL;
    else if (!pash_parse_index(text, PASH_MOST_PES, &redirection->reader))
        return PASH_REFUSE(problem, "--stdin needs a PE's number, all or none, not \"%s\"", text);
    return true;
}

static bool check_pattern(const char *pattern, struct pash_problem *problem)
{
    for (const char *at = pattern; (at = strchr(at, '%')); at += 2)
        if (!at[1] || !strchr("rRhg%", at[1]))
            return PASH_REFUSE(problem, "%.2s in \"%s\" is unknown; use %%r, %%h or %%%%", at,
                               pattern);
    return true;
}

bool pash_redirection_take_label(struct pash_redirection *redirection, const char *pattern,
                                 struct pash_problem *problem)
{
    redirection->label = pattern;
    return check_pattern(pattern, problem);
}

/* The pattern that stands for this text alone. */
static char *literal(const char *text, size_t length)
{
    char *const pattern = pash_calloc(length + 1, 2);

    for (size_t i = 0, end = 0; i < length; i++) {
        if (text[i] == '%')
            pattern[end++] = '%';
        pattern[end++] = text[i];
    }
    return pattern;
}

bool pash_redirection_take_file(struct pash_redirection *redirection, int target,
                                const char *pattern, struct pash_problem *problem)
{
    if (!*pattern)
        return PASH_REFUSE(problem, "the name of an output file is empty");
    if (!check_pattern(pattern, problem))
        return false;
    /* The PEs may start elsewhere. */
    char *const here = pattern[0] == '/' ? pash_format("%s", "") : getcwd(NULL, 0);
    if (!here)
        return PASH_REFUSE(problem, "cannot name the working directory: %s", strerror(errno));
    char *const start = literal(here, strlen(here));
    free(redirection->files[target - 1]);
    redirection->files[target - 1] = pash_format("%s%s%s", start, *here ? "/" : "", pattern);
    free(start);
    free(here);
    return true;
}

static bool take_name(struct pash_redirection *redirection, const char *name, size_t length,
                      bool is_directory, struct pash_problem *problem)
{
    static const char *const endings[2][2] = {{".%R.out", ".%R.err"},
                                              {"/1/rank.%R/stdout", "/1/rank.%R/stderr"}};
    char *const start = literal(name, length);
    bool valid = length || PASH_REFUSE(problem, "the name for the output files is empty");

    for (int i = 0; i < 2 && valid; i++) {
        char *const pattern = pash_format("%s%s", start, endings[is_directory][i]);
        valid = pash_redirection_take_file(redirection, i + 1, pattern, problem);
        free(pattern);
    }
    free(start);
    return valid;
}

bool pash_redirection_take_directory(struct pash_redirection *redirection, const char *text,
                                     struct pash_problem *problem)
{
    const char *const colon = strrchr(text, ':');

    redirection->copies = !colon || strcasecmp(colon, ":nocopy") != 0;
    return take_name(redirection, text, redirection->copies ? strlen(text) : (size_t)(colon - text),
                     true, problem);
}

static bool take_directive(struct pash_redirection *redirection, const char *word,
                           struct pash_problem *problem)
{
    const char *const equals = strchr(word, '=');

    if (equals && (strncasecmp(word, "dir", 3) == 0 || strncasecmp(word, "file", 4) == 0))
        return take_name(redirection, equals + 1, strlen(equals + 1),
                         strncasecmp(word, "dir", 3) == 0, problem);
    if (strncasecmp(word, "tag", 3) == 0 || strcasecmp(word, "rank") == 0)
        redirection->label = PASH_USUAL_LABEL;
    else if (strncasecmp(word, "time", 4) == 0)
        redirection->timestamps = true;
    else if (strncasecmp(word, "merge", 5) == 0)
        redirection->merges = true;
    else if (strcasecmp(word, "nocopy") == 0)
        redirection->copies = false;
    else if (strcasecmp(word, "copy") != 0 && strcasecmp(word, "raw") != 0 && *word)
        return PASH_REFUSE(problem,
                           "--output %s is unknown; use tag, timestamp, merge, dir=NAME or "
                           "file=NAME, with :nocopy if you like",
                           word);
    return true;
}

bool pash_redirection_take_list(struct pash_redirection *redirection, const char *list,
                                struct pash_problem *problem)
{
    char *const copy = pash_format("%s", list);
    bool valid = true;

    redirection->copies |= strchr(list, '=') != NULL;
    for (char *rest = copy; rest && valid;)
        valid = take_directive(redirection, strsep(&rest, ",:"), problem);
    free(copy);
    return valid;
}

static char *expand_for(const char *pattern, int rank, int size, const char *host)
{
    struct pash_words pieces = {0};

    for (const char *at = pattern; *at; at++)
        if (*at != '%' || *++at == '%')
            pash_words_add(&pieces, "%c", *at);
        else if (*at == 'h')
            pash_words_add(&pieces, "%s", host);
        else
            pash_words_add(&pieces, "%0*d", *at == 'R' ? snprintf(NULL, 0, "%d", size) : 1,
                           *at == 'g' ? 0 : rank);
    char *const text = pash_words_join(&pieces, "");
    pash_words_free(&pieces);
    return text;
}

char *pash_redirection_expand(const char *pattern, int rank, int size)
{
    return pattern ? expand_for(pattern, rank, size, pash_host_name()) : NULL;
}

static bool is_shared(const char *pattern)
{
    for (const char *at = pattern; (at = strchr(at, '%')); at += 2)
        if (at[1] == 'r' || at[1] == 'R')
            return false;
    return true;
}

int pash_redirection_open(const struct pash_redirection *redirection, int target, int rank,
                          int size)
{
    const char *const pattern = redirection->files[target - 1];
    char *const path = pash_redirection_expand(pattern, rank, size);

    if (!path)
        return -1;
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST && access(path, F_OK) != 0)
            pash_fatal("cannot make the output directory %s on %s: %s", path, pash_host_name(),
                       strerror(errno));
    }
    /* Appending lets output and errors have one file. */
    const int file = open(
        path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (is_shared(pattern) ? 0 : O_TRUNC), 0666);
    if (file < 0)
        pash_fatal("cannot write %s on %s: %s", path, pash_host_name(), strerror(errno));
    free(path);
    return file;
}

void pash_redirection_clear_shared(const struct pash_redirection *redirection,
                                   const struct pash_hosts *hosts)
{
    for (size_t i = 0; i < PASH_COUNT(redirection->files); i++) {
        const char *const pattern = redirection->files[i];
        for (size_t k = 0; pattern && is_shared(pattern) && k < pash_max(hosts->count, 1); k++) {
            char *const path = expand_for(
                pattern, 0, 1,
                hosts->count ? pash_host_without_user(hosts->items[k].name) : pash_host_name());
            /* EINVAL: a device has no size. */
            if (truncate(path, 0) != 0 && errno != ENOENT && errno != EINVAL)
                pash_fatal("cannot write %s: %s", path, strerror(errno));
            free(path);
        }
    }
}
