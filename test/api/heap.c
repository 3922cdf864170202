/* The size of the symmetric heap. */
#include "scenario.h"

#define GIB ((size_t)1 << 30)
#define STEP (GIB / 8 + 8)

/* Touches only a few pages. */
static void check_block(char *block, size_t size)
{
    CHECK_THAT(block, "no block of %zu bytes", size);
    for (size_t at = size - 1; at < size; at -= STEP)
        shmem_char_p(block + at, (char)(at / STEP + 1), next_pe());
    shmem_barrier_all();
    for (size_t at = size - 1; at < size; at -= STEP)
        CHECK_EQ(block[at], at / STEP + 1);
}

static void grow(void)
{
    shmem_init();
    long *early = shmem_malloc(sizeof *early), *view = shmem_ptr(early, next_pe());
    *early = 5;
    char *block = shmem_malloc(3 * GIB);
    check_block(block, 3 * GIB);
    /* Older blocks, and pointers to them, stay good. */
    CHECK(shmem_long_g(early, next_pe()) == 5 && (!view || *view == 5));
    shmem_free(block);
    shmem_free(early);
    shmem_finalize();
}

/* The source is nearly all untouched, so only the target needs the memory. */
static void put_over_4_gib(void)
{
    const size_t size = 4 * GIB + 4099;

    shmem_init();
    int target = shmem_n_pes() - 1;
    char *block = shmem_malloc(size + 1);
    CHECK(block);
    if (shmem_my_pe() == 0) {
        char *source = calloc(size + 1, 1);

        CHECK(source);
        for (size_t at = size - 1; at < size; at -= STEP)
            source[at] = (char)(at / STEP + 1);
        source[size] = -1;
        shmem_putmem(block, source, size, target);
        free(source);
    }
    shmem_barrier_all();
    if (shmem_my_pe() == target) {
        for (size_t at = size - 1; at < size; at -= STEP)
            CHECK(block[at] == (char)(at / STEP + 1) && block[at - 1] == 0);
        CHECK_EQ(block[size], 0);
    }
    shmem_free(block);
    shmem_finalize();
}

/* SHMEM_SYMMETRIC_SIZE should have given this many bytes, and not much more. */
static void fixed(void)
{
    size_t size = scenario_number;

    shmem_init();
    for (int round = 0; round < 2; round++) {
        char *block = shmem_malloc(size);

        if (size > 0)
            check_block(block, size);
        CHECK(!shmem_malloc((size_t)4 << 20));
        shmem_free(block);
    }
    shmem_finalize();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(grow), SCENARIO(put_over_4_gib),
                                                SCENARIO(fixed)};

    (void)argc;
    return play_scenario(scenarios, COUNT_OF(scenarios), argv);
}
