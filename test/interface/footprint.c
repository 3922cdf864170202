/* An idle PE of a one-host job is small, and has not loaded libfabric. */
#include "check.h"

int main(void)
{
    char line[1024];
    long resident_kib = -1;

    shmem_init();
    shmem_free(shmem_malloc(8));

    FILE *file = fopen("/proc/self/maps", "r");
    CHECK(file);
    while (fgets(line, sizeof line, file))
        CHECK_THAT(!strstr(line, "libfabric"), "mapped: %s", line);
    fclose(file);

    file = fopen("/proc/self/status", "r");
    CHECK(file);
    while (fgets(line, sizeof line, file))
        if (strncmp(line, "VmRSS:", 6) == 0)
            resident_kib = strtol(line + 6, NULL, 10);
    fclose(file);
    CHECK_THAT(resident_kib > 0 && resident_kib < 16 * 1024, "%ld KiB are resident", resident_kib);
    shmem_finalize();
    return 0;
}
