/* blocks MODE: PE 1 makes the named mistake with a symmetric block; or all make none. */
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIZE = 128, MIB = 1 << 20 };

static void require(int holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "wrong: %s\n", what);
    shmem_global_exit(2);
}

static char *allocate(const char *mode)
{
    if (strcmp(mode, "calloc") == 0)
        return shmem_calloc(SIZE, 1); /* at: calloc */
    if (strcmp(mode, "align") == 0)
        return shmem_align(4096, SIZE); /* at: align */
    if (strcmp(mode, "grown") == 0)
        return shmem_realloc(shmem_malloc(5), SIZE); /* at: grown */
    if (strcmp(mode, "shrunk") == 0)
        return shmem_realloc(shmem_malloc(5000), SIZE); /* at: shrunk */
    if (strcmp(mode, "shmalloc") == 0)
        return shmalloc(SIZE); /* at: shmalloc */
    return shmem_malloc(SIZE); /* at: malloc */
}

static void misuse(const char *mode)
{
    char *block = allocate(mode);
    ptrdiff_t index = strcmp(mode, "underrun") == 0 ? -1 : SIZE;

    require(shmem_malloc(SIZE) != NULL, "the next block");
    if (strcmp(mode, "freed") == 0) {
        shmem_free(block); /* at: free */
        index = 8;
    } else if (strcmp(mode, "moved") == 0) {
        require(shmem_realloc(block, MIB) != NULL, "the moved block"); /* at: move */
        index = 8;
    }
    require(shmem_malloc(SIZE) != NULL, "a block that could take the freed one's place");
    if (shmem_my_pe() == 1)
        ((volatile char *)block)[index] = 1;
    shmem_barrier_all();
}

/* Puts come right after the allocation and right before the free, with no barrier of ours. */
static void exchange(size_t size)
{
    const int next = (shmem_my_pe() + 1) % shmem_n_pes();
    char *ones = malloc(2 * size);
    require(ones != NULL, "private memory");
    memset(ones, 1, 2 * size);

    char *block = shmem_calloc(size, 1);
    require(block != NULL, "calloc");
    shmem_putmem(block, ones, size, next);
    block = shmem_realloc(block, 2 * size);
    require(block != NULL, "realloc");
    shmem_putmem(block + size, ones, size, next);
    shmem_barrier_all();
    require(memcmp(block, ones, 2 * size) == 0, "the data");
    shmem_getmem(ones, block, 2 * size, next);
    shmem_free(block);
    free(ones);
}

static void fork_and_read(const char *block)
{
    int status = 0;
    const pid_t child = fork();
    if (child == 0)
        _exit(block[0]);
    require(child > 0 && waitpid(child, &status, 0) == child && status == 0, "the child");
}

static void behave(void)
{
    for (int round = 0; round < 2; round++) {
        for (size_t size = 1; size < 4 * MIB; size = 5 * size + 2)
            exchange(size);
        fork_and_read(shmem_calloc(3, 1));
        shmem_finalize();
        shmem_init();
    }
    require(shmem_malloc(SIZE) != NULL, "a block that is left at exit");
}

/* With SHMEM_SYMMETRIC_SIZE=1M. */
static void fill(void)
{
    for (int round = 0; round < 8; round++) {
        char *block = round % 2 ? shmem_malloc(MIB) : shmem_malloc(MIB / 3);
        require(block != NULL, "a block in an empty heap");
        block = shmem_realloc(block, MIB / 2);
        require(block != NULL, "half of the heap");
        memset(block, 1, MIB / 2);
        shmem_free(block);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    shmem_init();
    if (strcmp(argv[1], "behave") == 0) {
        behave();
        return 0;
    }
    if (strcmp(argv[1], "fill") == 0)
        fill();
    else
        misuse(argv[1]);
    shmem_finalize();
    return 0;
}
