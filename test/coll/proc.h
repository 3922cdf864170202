/* What the kernel says of this process. */
#ifndef TEST_COLL_PROC_H
#define TEST_COLL_PROC_H

#include "check.h"

/* The number after a label that starts a line. */
static inline long proc_figure(const char *path, const char *label)
{
    char line[256];
    long figure = -1;
    FILE *file = fopen(path, "r");
    CHECK_THAT(file, "cannot open %s", path);
    while (fgets(line, sizeof line, file))
        if (strncmp(line, label, strlen(label)) == 0)
            figure = strtol(line + strlen(label), NULL, 10);
    fclose(file);
    CHECK_THAT(figure >= 0, "%s has no %s", path, label);
    return figure;
}

/* Memory that no file backs; a page that neighbours map too is divided among them. */
static inline long own_kib(void)
{
    return proc_figure("/proc/self/smaps_rollup", "Pss_Anon:") +
           proc_figure("/proc/self/smaps_rollup", "Pss_Shmem:");
}

#endif
