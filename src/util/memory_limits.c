#include "util/memory_limits.h"

#include "util/cancellation.h"
#include "util/compiler.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct cgroup_files {
    const char *mount;
    const char *limit;
    const char *usage;
    const char *inactive_cache;
    const char *active_cache;
};

static const struct cgroup_files version_1 = {"/sys/fs/cgroup/memory", "memory.limit_in_bytes",
                                              "memory.usage_in_bytes", "total_inactive_file ",
                                              "total_active_file "};
static const struct cgroup_files version_2 = {"/sys/fs/cgroup", "memory.max", "memory.current",
                                              "inactive_file ", "active_file "};

static FILE *open_in(const char *directory, const char *name)
{
    char path[PATH_MAX];
    const int length = snprintf(path, sizeof path, "%s/%s", directory, name);
    return length < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* The number on the first line that starts with `key`. */
static size_t read_number(const char *directory, const char *name, const char *key, size_t absent)
{
    FILE *file = open_in(directory, name);
    char line[256];
    size_t number = absent;

    while (file && fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        char *end = NULL;
        const size_t value = strtoull(line + strlen(key), &end, 10);
        number = end > line + strlen(key) ? value : absent;
        break;
    }
    if (file)
        (void)fclose(file);
    return number;
}

/* A limit may sit on any ancestor of the group. */
static void apply_cgroup(struct pash_memory_limits *limits, const char *root,
                         const struct cgroup_files *files, char *group)
{
    for (char *cut = group + strlen(group); cut; cut = strrchr(group, '/')) {
        char directory[PATH_MAX];
        *cut = '\0';
        if (snprintf(directory, sizeof directory, "%s%s%s", root, files->mount, group) >=
            (int)sizeof directory)
            continue;
        const size_t limit = read_number(directory, files->limit, "", SIZE_MAX);
        if (limit >= limits->capacity)
            continue;
        const size_t usage = read_number(directory, files->usage, "", 0);
        const size_t cache = read_number(directory, "memory.stat", files->inactive_cache, 0) +
                             read_number(directory, "memory.stat", files->active_cache, 0);
        const size_t held = usage - pash_min(usage, cache);
        limits->capacity = limit;
        limits->available = pash_min(limits->available, limit - pash_min(limit, held));
    }
}

static size_t meminfo_bytes(const char *root, const char *key, const char *swap_key)
{
    const size_t unknown = SIZE_MAX / 4 / PASH_KIB;
    return PASH_KIB * (read_number(root, "proc/meminfo", key, unknown) +
                       read_number(root, "proc/meminfo", swap_key, 0));
}

struct pash_memory_limits pash_memory_limits(const char *root)
{
    PASH_UNCANCELLABLE();
    struct pash_memory_limits limits = {meminfo_bytes(root, "MemTotal:", "SwapTotal:"),
                                        meminfo_bytes(root, "MemAvailable:", "SwapFree:")};
    FILE *groups = open_in(root, "proc/self/cgroup");
    char line[PATH_MAX];

    /* Lines read "id:controllers:path"; version 2 names no controller. */
    while (groups && fgets(line, sizeof line, groups)) {
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group)
            continue;
        *group++ = '\0';
        if (!*controllers || strstr(controllers, "memory"))
            apply_cgroup(&limits, root, *controllers ? &version_1 : &version_2, group);
    }
    if (groups)
        (void)fclose(groups);
    return limits;
}
