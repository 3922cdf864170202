#include "tools/oshrun/rank_file.h"

#include "tools/oshrun/cpu_list.h"
#include "tools/oshrun/word_file.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct reading {
    struct pash_rank_file *file;
    const struct pash_hosts *hosts;
};

static char *find_host(const struct pash_hosts *hosts, const char *name,
                       struct pash_problem *problem)
{
    int position = 0;

    if (strncasecmp(name, "+n", 2) != 0)
        return pash_host_check_name(name, problem) ? pash_format("%s", name) : NULL;
    if (pash_parse_index(name + 2, (int)hosts->count - 1, &position))
        return pash_format("%s", hosts->items[position].name);
    (void)PASH_REFUSE(problem, "%.60s is not among the %zu hosts of --host or --hostfile", name,
                      hosts->count);
    return NULL;
}

static bool take_fields(const struct reading *reading, char *text, struct pash_problem *problem)
{
    struct pash_rank_file *const file = reading->file;
    struct pash_rank_line line = {0};
    char *rest = NULL;
    const char *const keyword = strtok_r(text, " =", &rest);
    const char *const rank = strtok_r(NULL, " =", &rest);
    const char *const host = strtok_r(NULL, " =", &rest);
    const char *const slot = strtok_r(NULL, " =", &rest);

    if (!host || strcasecmp(keyword, "rank") != 0 ||
        !pash_parse_index(rank, PASH_MOST_PES - 1, &line.rank) ||
        (slot && strcasecmp(slot, "slot") != 0 && strcasecmp(slot, "slots") != 0))
        return PASH_REFUSE(problem, "write each line as rank N=HOST slot=CORES");
    char *const cpus = slot ? rest + strspn(rest, " =") : NULL;
    if (cpus && !pash_cpu_list_check(cpus, problem))
        return false;
    line.host = find_host(reading->hosts, host, problem);
    if (!line.host)
        return false;
    line.cpus = pash_format("%s", cpus ? cpus : "");
    file->lines = pash_grow(file->lines, file->count, sizeof *file->lines);
    file->lines[file->count++] = line;
    return true;
}

static bool take_line(void *reading, const struct pash_words *words, struct pash_problem *problem)
{
    char *const text = pash_words_join(words, " ");

    text[strcspn(text, "#")] = '\0';
    const bool valid = take_fields(reading, text, problem);
    free(text);
    return valid;
}

static int compare_ranks(const void *left, const void *right)
{
    return ((const struct pash_rank_line *)left)->rank -
           ((const struct pash_rank_line *)right)->rank;
}

bool pash_rank_file_read(struct pash_rank_file *file, const char *path,
                         const struct pash_hosts *hosts, struct pash_problem *problem)
{
    *file = (struct pash_rank_file){0};
    if (!pash_word_file_read("rank file", path, take_line, &(struct reading){file, hosts}, problem))
        return false;
    if (!file->count)
        return PASH_REFUSE(problem, "the rank file %s places no rank", path);
    qsort(file->lines, file->count, sizeof *file->lines, compare_ranks);
    for (size_t i = 1; i < file->count; i++)
        if (file->lines[i].rank == file->lines[i - 1].rank)
            return PASH_REFUSE(problem, "the rank file %s places rank %d twice; keep one line",
                               path, file->lines[i].rank);
    return true;
}

void pash_rank_file_free(struct pash_rank_file *file)
{
    for (size_t i = 0; i < file->count; i++) {
        free(file->lines[i].host);
        free(file->lines[i].cpus);
    }
    free(file->lines);
}
