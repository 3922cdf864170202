/* many_teams LIVE CYCLES: many teams at once, each under 16 KiB, then many made and destroyed in
 * flat memory. */
#include "proc.h"

#include <stdbool.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { MEASURES_MEMORY = false }; /* a sanitizer holds on to what is freed */
#else
enum { MEASURES_MEMORY = true };
#endif

static shmem_team_t split_and_use(void)
{
    static int values[2];
    const int npes = shmem_n_pes();
    shmem_team_t team;
    CHECK_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, npes - 1, -1, npes, NULL, 0, &team), 0);
    for (int bank = 0; bank < 2; bank++) {
        values[0] = shmem_team_my_pe(team);
        CHECK_EQ(shmem_int_sum_reduce(team, values + 1, values, 1), 0);
        CHECK_EQ(values[1], npes * (npes - 1) / 2);
    }
    return team;
}

static long settled_bytes(void)
{
    shmem_barrier_all();
    const long bytes = own_kib() * 1024;
    shmem_barrier_all();
    return bytes;
}

int main(int argc, char **argv)
{
    shmem_init();
    CHECK(argc == 3);
    const long live = strtol(argv[1], NULL, 0);
    const long cycles = strtol(argv[2], NULL, 0);
    shmem_team_t *teams = calloc((size_t)live, sizeof(shmem_team_t));
    CHECK(teams);

    long before = settled_bytes();
    for (long i = 0; i < live; i++)
        teams[i] = split_and_use();
    const long each = (settled_bytes() - before) / live;
    for (long i = 0; i < live; i++) {
        CHECK_EQ(shmem_team_sync(teams[i]), 0);
        shmem_team_destroy(teams[i]);
    }

    before = settled_bytes();
    for (long i = 0; i < cycles; i++)
        shmem_team_destroy(split_and_use());
    const long growth = settled_bytes() - before;
    if (shmem_my_pe() == 0)
        printf("%ld bytes a team; %ld more after %ld cycles\n", each, growth, cycles);
    CHECK(!MEASURES_MEMORY || (each < 16 * 1024 && growth < 512 * 1024));
    free(teams);
    shmem_finalize();
    return 0;
}
