/* The cost of an allocation when the heap holds few blocks, and when it holds many. */
#include "bench.h"

enum { MANY = 100000, BLOCK_BYTES = 64 };

static void *blocks[MANY];
static long live;
static long mistakes;

void bench_allocate(void) {}

static void keep_live(long wanted)
{
    while (live < wanted)
        if (!(blocks[live++] = shmem_malloc(BLOCK_BYTES)))
            bench_fail("shmem_malloc", "returned NULL");
    while (live > wanted)
        shmem_free(blocks[--live]);
}

static void keep_few(void)
{
    keep_live(10);
}

static void keep_many(void)
{
    keep_live(MANY);
}

/* Frees blocks from all over the heap. Each must come back in the one gap that there is. */
static void replace_blocks(long count)
{
    for (long i = 0; i < count; i++) {
        void *const block = blocks[i * 7919 % live];
        shmem_free(block);
        mistakes += shmem_malloc(BLOCK_BYTES) != block;
    }
}

static void add_and_free(long count)
{
    for (long i = 0; i < count; i++) {
        void *const block = shmem_malloc(BLOCK_BYTES);
        mistakes += (char *)block <= (char *)blocks[live - 1];
        shmem_free(block);
    }
}

static bool no_mistakes(long count)
{
    return count > 0 && mistakes == 0;
}

const struct bench_kernel bench_kernels[] = {
    {.name = "few-blocks", keep_few, replace_blocks, no_mistakes},
    {.name = "many-blocks", keep_many, replace_blocks, no_mistakes},
    {.name = "new-after-few", keep_few, add_and_free, no_mistakes},
    {.name = "new-after-many", keep_many, add_and_free, no_mistakes},
    {.name = NULL},
};
