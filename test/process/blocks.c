/* Prints whether a block of argv[1] bytes could be had, and how much of the heap is in huge pages.
 */
#include "check.h"

static long huge_kib(void)
{
    FILE *totals = fopen("/proc/self/smaps_rollup", "r");
    const char key[] = "ShmemPmdMapped:";
    char line[256];
    long kib = 0;

    CHECK(totals);
    while (fgets(line, sizeof line, totals))
        if (strncmp(line, key, strlen(key)) == 0)
            kib = strtol(line + strlen(key), NULL, 10);
    fclose(totals);
    return kib;
}

int main(int argc, char **argv)
{
    CHECK_EQ(argc, 2);
    const size_t size = strtoull(argv[1], NULL, 10);

    shmem_init();
    /* Shares a huge page with the block, and must survive the change of pages. */
    long *small = shmem_malloc(sizeof *small);
    *small = 7;
    char *block = shmem_calloc(size, 1);
    if (block) {
        CHECK_EQ(block[0] | block[size - 1], 0);
        shmem_barrier_all();
        shmem_char_p(block + size - 1, 'x', (shmem_my_pe() + 1) % shmem_n_pes());
        shmem_barrier_all();
        CHECK_EQ(block[size - 1], 'x');
    }
    CHECK_EQ(*small, 7);
    printf("%s, %ld KiB in huge pages\n", block ? "allocated" : "refused", huge_kib());
    shmem_finalize();
    return 0;
}
