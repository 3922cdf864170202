#include "pmi/lineage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The process in which this program began. It may fork, and leave shmem_init to the child. */
static pid_t first_process;

__attribute__((constructor(101))) static void note_first_process(void)
{
    first_process = getpid();
}

/* The first record of /proc/PID/FILE that has `text`, to be freed; or NULL. Records that end in NUL
 * must start with it. */
static char *find_record(pid_t pid, const char *file, int end, const char *text)
{
    char path[64];
    char *record = NULL;
    size_t capacity = 0;
    bool found = false;

    (void)snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, file);
    FILE *stream = fopen(path, "re");
    if (!stream)
        return NULL;
    while (!found && getdelim(&record, &capacity, end, stream) > 0) {
        const char *at = strstr(record, text);
        found = at && (end || at == record);
    }
    (void)fclose(stream); /* it was only read */
    if (found)
        return record;
    free(record);
    return NULL;
}

static pid_t parent_of(pid_t pid)
{
    char *line = find_record(pid, "status", '\n', "PPid:\t");
    const pid_t parent = line ? (pid_t)strtol(strchr(line, '\t'), NULL, 10) : 0;
    free(line);
    return parent;
}

static bool started_with(pid_t pid, const char *const *variables)
{
    bool same = true;
    for (; same && *variables; variables++) {
        char prefix[64];
        const int length = snprintf(prefix, sizeof prefix, "%s=", *variables);
        const char *value = getenv(*variables);
        char *entry = value ? find_record(pid, "environ", '\0', prefix) : NULL;
        same = !value || (entry && strcmp(entry + length, value) == 0);
        free(entry);
    }
    return same;
}

/* A program that is linked to the library maps its memory file before main; any other does so in
 * shmem_init. */
static bool runs_on_library(pid_t pid)
{
    char *line = find_record(pid, "maps", '\n', " /memfd:pashmina ");
    const bool found = line;
    free(line);
    return found;
}

struct pash_lineage pash_lineage_of(const char *const *variables, pid_t launcher)
{
    struct pash_lineage lineage = {0};
    bool is_past_program = false;

    for (pid_t pid = getpid(); pid > 0 && pid != launcher && started_with(pid, variables);
         pid = parent_of(pid)) {
        lineage.length++;
        lineage.eldest = pid;
        lineage.has_other = lineage.has_other || (is_past_program && runs_on_library(pid));
        is_past_program = is_past_program || pid == first_process;
    }
    return lineage;
}
