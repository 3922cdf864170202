/* Prints the most that any PE holds: after a barrier and a sum, and after it has also exchanged a
 * word with every PE. docs/scaling.md is made from this. */
#include "proc.h"

#include <dirent.h>

static long count_descriptors(void)
{
    long count = -3; /* the two dots, and the directory itself */
    DIR *directory = opendir("/proc/self/fd");
    CHECK(directory);
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

static long count_mappings(void)
{
    long count = 0;
    FILE *file = fopen("/proc/self/maps", "r");
    CHECK(file);
    for (int next; (next = getc(file)) != EOF;)
        count += next == '\n';
    fclose(file);
    return count;
}

static void report(const char *when)
{
    static long most[4];
    shmem_barrier_all();
    most[0] = own_kib();
    most[1] = proc_figure("/proc/self/status", "VmPTE:");
    most[2] = count_descriptors();
    most[3] = count_mappings();
    shmem_long_max_reduce(SHMEM_TEAM_WORLD, most, most, COUNT_OF(most));
    if (shmem_my_pe() == 0)
        printf("%s: %ld KiB of memory, %ld KiB of page tables, %ld descriptors, %ld mappings\n",
               when, most[0], most[1], most[2], most[3]);
}

int main(void)
{
    static long sum;
    shmem_init();
    const int npes = shmem_n_pes();
    long *words = shmem_calloc((size_t)npes, sizeof *words);
    CHECK(words);
    sum = shmem_my_pe();
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &sum, &sum, 1);
    CHECK_EQ(sum, (long)npes * (npes - 1) / 2);
    report("after a sum");

    for (int pe = 0; pe < npes; pe++)
        shmem_long_p(&words[shmem_my_pe()], pe + 1, pe);
    report("after a put to every PE");
    for (int pe = 0; pe < npes; pe++)
        CHECK_EQ(words[pe], shmem_my_pe() + 1);
    shmem_free(words);
    shmem_finalize();
    return 0;
}
