/* Spaces in the library's memory and in the caller's. */
#include "standard_routines.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>

#define SIZE (3 * MIB)

static int try_space(shmem_team_t team, int kind, size_t size, void *base, shmemx_space_h *space)
{
    return shmemx_space_create(team, &(shmemx_space_config_t){kind, size, base, 0}, space);
}

static shmemx_space_h make_space(shmem_team_t team, int kind, size_t size, void *base)
{
    shmemx_space_h space = SHMEMX_SPACE_INVALID;
    OK(try_space(team, kind, size, base, &space));
    return space;
}

static void use_both_kinds(shmem_team_t team)
{
    unsigned char *buffer = filled(SIZE, me);
    for (int kind = SHMEMX_SPACE_HOST; kind <= SHMEMX_SPACE_USER; kind++) {
        shmemx_space_h space = make_space(team, kind, SIZE, buffer);
        use_standard_routines(team, space);
        OK(shmemx_space_destroy(space));
    }
    free(buffer);
}

static void on_the_world(void)
{
    use_both_kinds(SHMEM_TEAM_WORLD);
}

static shmem_team_t all_but_the_first(void)
{
    shmem_team_t team = SHMEM_TEAM_INVALID;
    OK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 1, 1, npes - 1, NULL, 0, &team));
    return team;
}

static void on_a_team(void)
{
    shmem_team_t team = all_but_the_first();
    shmemx_space_h space = SHMEMX_SPACE_INVALID;
    shmemx_req_h req = SHMEMX_REQ_INVALID;
    if (me == 0) {
        CHECK_EQ(try_space(team, SHMEMX_SPACE_HOST, 8, NULL, &space), SHMEMX_ERR_INVALID);
        return;
    }
    use_both_kinds(team);
    space = make_space(team, SHMEMX_SPACE_HOST, 8, NULL);
    long *word = shmemx_space_calloc(space, 1, sizeof *word);
    CHECK(!shmem_addr_accessible(word, 0) && !shmem_ptr(word, 0) && shmem_ptr(word, me) == word);
    CHECK_EQ(shmemx_long_atomic_inc_nb(CTX, word, 0, &req), SHMEMX_ERR_INVALID);
    CHECK_EQ(shmemx_long_atomic_inc_all_nb(CTX, word, &req), SHMEMX_ERR_INVALID);
    CHECK_EQ(shmemx_long_sum_reduce_nb(SHMEM_TEAM_WORLD, word, word, 1, &req), SHMEMX_ERR_INVALID);
    OK(shmem_team_sync(team));
    CHECK_EQ(*word, 0);
    shmem_team_destroy(team);
    shmemx_space_free(space, word);
    CHECK(shmemx_space_malloc(space, 8) == word);
    OK(shmemx_space_destroy(space));
}

static void neighbours_map_a_host_space(void)
{
    shmemx_space_h space = make_space(SHMEM_TEAM_SHARED, SHMEMX_SPACE_HOST, 100, NULL);
    const struct ring ring = ring_of(SHMEM_TEAM_SHARED);
    int *word = shmemx_space_malloc(space, sizeof *word);
    int *theirs = shmem_ptr(word, ring.next);
    CHECK(theirs);
    *theirs = me;
    meet(&ring);
    CHECK_EQ(*word, ring.previous);
    OK(shmemx_space_destroy(space));
}

static void lands_in(unsigned char *buffer, size_t size)
{
    unsigned char *local = filled(size, me);
    fill(buffer, size, me + 100);
    shmemx_space_h space = make_space(SHMEM_TEAM_WORLD, SHMEMX_SPACE_USER, size, buffer);
    CHECK(shmemx_space_malloc(space, size) == buffer && has_pattern(buffer, size, me + 100));
    CHECK(!shmemx_space_malloc(space, 1));
    shmem_putmem(buffer, local, size, next);
    OK(shmemx_space_destroy(space));
    CHECK(has_pattern(buffer, size, previous));
    free(local);
}

static void callers_buffers(void)
{
    enum { ODD = 100003 };
    static unsigned char global[ODD];
    unsigned char on_stack[1001];
    unsigned char *unaligned = malloc(ODD + 64);
    unsigned char *in_heap = shmem_malloc(ODD);
    lands_in(unaligned + me % 64, ODD);
    CHECK(!shmem_addr_accessible(unaligned + 64, next));
    lands_in(on_stack, sizeof on_stack);
    lands_in(global, ODD);
    lands_in(in_heap, ODD);

    FILE *file = tmpfile();
    CHECK(file && ftruncate(fileno(file), ODD) == 0);
    unsigned char *mapped = mmap(NULL, ODD, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0);
    lands_in(mapped, ODD);
    OK(munmap(mapped, ODD));
    CHECK(fread(unaligned, 1, ODD, file) == ODD && has_pattern(unaligned, ODD, previous));
    OK(fclose(file));
    shmem_free(in_heap);
    free(unaligned);
}

/* One PE at a time moves data while the owner waits, and so may help; then all at once. */
static void move_long(unsigned char *buffer, unsigned char *local, size_t size, int origin)
{
    const bool moves = origin < 0 || origin == me;
    const bool is_target = origin < 0 || origin == previous;
    memset(buffer, 0, size + 2);
    fill(local + 1, size, me);
    shmem_barrier_all();
    if (moves)
        shmem_putmem(buffer + 1, local + 1, size, next);
    memset(local, 0, size + 2);
    shmem_barrier_all();
    CHECK(!is_target || has_pattern(buffer + 1, size, previous));
    if (moves) {
        shmem_getmem(local + 1, buffer + 1, size, next);
        CHECK(has_pattern(local + 1, size, me));
    }
    CHECK(!buffer[0] && !buffer[size + 1] && !local[0] && !local[size + 1]);
    shmem_barrier_all();
}

static void long_transfers_with_a_callers_buffer(void)
{
    enum { ROOM = 3 << 20 };
    static const size_t sizes[] = {MIB / 4 - 1, MIB / 4, MIB / 4 + 1, MIB, ROOM - 2};
    static unsigned char global[ROOM];
    unsigned char *locals[] = {malloc(ROOM), shmem_malloc(ROOM), global};
    unsigned char *buffer = malloc(ROOM);
    shmemx_space_h space = make_space(SHMEM_TEAM_WORLD, SHMEMX_SPACE_USER, ROOM, buffer);
    for (size_t local = 0; local < COUNT_OF(locals); local++)
        for (size_t size = 0; size < COUNT_OF(sizes); size++)
            for (int origin = -1; origin < npes; origin++)
                move_long(buffer, locals[local], sizes[size], origin);
    OK(shmemx_space_destroy(space));
    free(buffer);
    free(locals[0]);
    shmem_free(locals[1]);
}

static void allocation(void)
{
    shmemx_space_h space = make_space(SHMEM_TEAM_WORLD, SHMEMX_SPACE_HOST, MIB, NULL);
    unsigned char *first = shmemx_space_malloc(space, 100);
    unsigned char *aligned = shmemx_space_align(space, 65536, 100);
    CHECK(first && aligned > first && (uintptr_t)aligned % 65536 == 0);
    memset(first, 1, 100);
    shmemx_space_free(space, first);
    CHECK(shmemx_space_calloc(space, 10, 10) == first && is_all(first, 100, 0));

    CHECK(!shmemx_space_malloc(space, MIB) && !shmemx_space_malloc(space, SIZE_MAX));
    CHECK(!shmemx_space_malloc(space, 0) && !shmemx_space_calloc(space, SIZE_MAX / 2 + 2, 2));
    CHECK(!shmemx_space_align(space, 48, 8) && !shmemx_space_align(space, 0, 8));
    shmemx_space_free(space, NULL);
    shmemx_space_free(space, first);
    shmemx_space_free(space, aligned);
    CHECK(shmemx_space_malloc(space, MIB) == first);
    memset(first, 1, MIB);
    OK(shmemx_space_destroy(space));

    shmemx_space_h again = make_space(SHMEM_TEAM_WORLD, SHMEMX_SPACE_HOST, MIB, NULL);
    CHECK(!shmemx_space_malloc(space, 8) && !shmemx_space_malloc(SHMEMX_SPACE_INVALID, 8));
    CHECK_EQ(shmemx_space_destroy(space), SHMEMX_ERR_INVALID);
    CHECK(is_all(shmemx_space_calloc(again, 1, MIB), MIB, 0));
    OK(shmemx_space_destroy(again));
}

/* In most of these only the last PE is at fault. */
static void fails_on_all_or_none(void)
{
    static long globals[64];
    const bool last = me == npes - 1;
    shmem_team_t world = SHMEM_TEAM_WORLD;
    shmemx_space_h space = SHMEMX_SPACE_INVALID;
    long *buffer = calloc(64, sizeof *buffer);
    const shmemx_space_config_t good = {SHMEMX_SPACE_HOST, 64, NULL, 0};

    CHECK_EQ(try_space(world, SHMEMX_SPACE_HOST, SIZE_MAX, NULL, &space), SHMEMX_ERR_NO_MEMORY);
    CHECK_EQ(try_space(world, SHMEMX_SPACE_HOST, last ? MIB * MIB * 60 : MIB, NULL, &space),
             SHMEMX_ERR_NO_MEMORY);
    CHECK_EQ(try_space(world, last ? 9 : SHMEMX_SPACE_HOST, 64, NULL, &space), SHMEMX_ERR_INVALID);
    CHECK_EQ(try_space(world, last, 64, buffer, &space), SHMEMX_ERR_INVALID);
    CHECK_EQ(try_space(world, SHMEMX_SPACE_HOST, 64 + last, NULL, &space), SHMEMX_ERR_INVALID);
    CHECK_EQ(try_space(world, SHMEMX_SPACE_HOST, 0, NULL, &space), SHMEMX_ERR_INVALID);
    CHECK_EQ(try_space(world, SHMEMX_SPACE_USER, 64, last ? NULL : buffer, &space),
             SHMEMX_ERR_INVALID);
    CHECK_EQ(try_space(world, SHMEMX_SPACE_USER, 64, globals + last, &space), SHMEMX_ERR_INVALID);
    CHECK_EQ(shmemx_space_create(world, last ? NULL : &good, &space), SHMEMX_ERR_INVALID);
    CHECK_EQ(shmemx_space_create(world, &good, last ? NULL : &space), SHMEMX_ERR_INVALID);
    CHECK(space == SHMEMX_SPACE_INVALID);

    /* These buffers are aligned for an int on every PE, but for a long only on some. */
    shmemx_req_h req = SHMEMX_REQ_INVALID;
    shmemx_space_h skewed = make_space(world, SHMEMX_SPACE_USER, 64, (int *)buffer + last);
    CHECK_EQ(try_space(world, SHMEMX_SPACE_USER, 64, buffer + 4, &space), SHMEMX_ERR_INVALID);
    CHECK(!shmemx_space_align(skewed, 8, 8));
    void *word = shmemx_space_align(skewed, 4, 8);
    CHECK_EQ(shmemx_long_atomic_inc_nb(CTX, word, next, &req), SHMEMX_ERR_INVALID);
    OK(shmemx_int_atomic_inc_nb(CTX, word, next, NULL));
    CHECK_EQ(shmemx_putmem_nb(CTX, word, globals, 65, next, &req), SHMEMX_ERR_RANGE);
    OK(shmemx_space_destroy(skewed));
    CHECK_EQ(*(int *)word, 1);
    free(buffer);
}

static void *make_and_use(void *team)
{
    for (int i = 0; i < 8; i++) {
        long *buffer = calloc(1, sizeof *buffer);
        shmemx_space_h space = make_space(team, i % 2, sizeof *buffer, buffer);
        long *word = shmemx_space_calloc(space, 1, sizeof *word);
        shmem_long_atomic_add(word, me + 1, next);
        shmem_long_wait_until(word, SHMEM_CMP_EQ, previous + 1);
        OK(shmemx_space_destroy(space));
        free(buffer);
    }
    return NULL;
}

static void threads(void)
{
    shmem_team_t teams[3];
    pthread_t workers[COUNT_OF(teams)];
    for (size_t i = 0; i < COUNT_OF(teams); i++)
        OK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &teams[i]));
    for (size_t i = 0; i < COUNT_OF(teams); i++)
        OK(pthread_create(&workers[i], NULL, make_and_use, teams[i]));
    for (size_t i = 0; i < COUNT_OF(teams); i++) {
        OK(pthread_join(workers[i], NULL));
        shmem_team_destroy(teams[i]);
    }
}

static void left_to_finalize(void)
{
    shmemx_space_h space = make_space(SHMEM_TEAM_WORLD, SHMEMX_SPACE_HOST, MIB, NULL);
    void *block = shmemx_space_malloc(space, 8);
    shmem_finalize();
    shmem_init();
    CHECK(block && !shmem_addr_accessible(block, next));
    CHECK_EQ(shmemx_space_destroy(space), SHMEMX_ERR_INVALID);
}

static void misuse_is_survived(void)
{
    shmemx_space_h space = make_space(SHMEM_TEAM_WORLD, SHMEMX_SPACE_HOST, 128, NULL);
    CHECK(!shmemx_space_malloc(space, 8 + (size_t)me));
    char *block = shmemx_space_malloc(space, 128);
    shmemx_space_free(space, block + 1);
    shmemx_space_free(space, block + (me > 0));
    CHECK(block && !shmemx_space_malloc(space, 1));
    OK(shmemx_space_destroy(space));
}

static void put_outside_the_team(void)
{
    shmem_team_t team = all_but_the_first();
    if (me > 0)
        shmem_long_p(shmemx_space_malloc(make_space(team, SHMEMX_SPACE_HOST, 8, NULL), 8), 1, 0);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(on_the_world),
        CASE(on_a_team),
        CASE(neighbours_map_a_host_space),
        CASE(callers_buffers),
        CASE(allocation),
        CASE(fails_on_all_or_none),
        CASE(threads),
        CASE(left_to_finalize),
        CASE_BY_NAME(long_transfers_with_a_callers_buffer),
        CASE_BY_NAME(misuse_is_survived),
        CASE_BY_NAME(put_outside_the_team),
    };
    return run_cases(cases, COUNT_OF(cases), argc, argv);
}
