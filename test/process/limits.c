/* limits fill STEP: takes blocks of that many MiB until one is refused, and says how much it got.
 * limits dump SIGNAL: dies of that, having touched little of much memory. */
#include "check.h"

#include <signal.h>

#define MIB ((size_t)1 << 20)

#ifndef SPARSE
#define SPARSE 1
#endif

static char sparse[SPARSE * MIB];

static void fill(size_t step)
{
    const int next = (shmem_my_pe() + 1) % shmem_n_pes();
    size_t total = 0;

    /* Neither the heap nor a refused block may take the program's own address space. */
    CHECK(!shmem_malloc(1500 * MIB));
    void *private = malloc(1000 * MIB);
    CHECK(private);
    free(private);
    for (char *block; (block = shmem_malloc(step * MIB)); total += step) {
        shmem_char_p(&block[step * MIB - 1], 1, next);
        shmem_barrier_all();
        CHECK_EQ(block[step * MIB - 1], 1);
    }
    printf("got %zu\n", total);
}

static void dump(int number)
{
    char *block = shmem_malloc(512 * MIB);

    CHECK(block);
    sprintf(&sparse[SPARSE * MIB / 3], "static %s", "keepsake");
    sprintf(&block[300 * MIB], "heap %s", "keepsake");
    raise(number);
}

int main(int argc, char **argv)
{
    shmem_init();
    CHECK(argc == 3);
    if (strcmp(argv[1], "dump") == 0)
        dump((int)strtol(argv[2], NULL, 10));
    else
        fill(strtoul(argv[2], NULL, 10));
    shmem_finalize();
    return 0;
}
