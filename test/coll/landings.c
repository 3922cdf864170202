/* landings ROUNDS: mid-size sums, back to back on the same buffers, over more teams than there are
 * landings, while teams come and go and members fall behind. */
#include "../check.h"

enum { TEAMS = 20, MOST = 2100 };

static long source[MOST];
static long dest[MOST];

static shmem_team_t split(int which)
{
    const int first = which % 2;
    shmem_team_t team;
    CHECK_EQ(
        shmem_team_split_strided(SHMEM_TEAM_WORLD, first, 1, shmem_n_pes() - first, NULL, 0, &team),
        0);
    return team;
}

static void sum(shmem_team_t team, size_t count, long salt)
{
    const long members = shmem_team_n_pes(team);

    for (size_t i = 0; i < count; i++)
        source[i] = salt + (long)i * shmem_team_my_pe(team);
    CHECK_EQ(shmem_long_sum_reduce(team, dest, source, count), 0);
    for (size_t i = 0; i < count; i++)
        CHECK_EQ(dest[i], members * salt + (long)i * members * (members - 1) / 2);
}

int main(int argc, char **argv)
{
    shmem_team_t teams[TEAMS];
    uint64_t seed = 1;

    shmem_init();
    CHECK(argc == 2);
    for (int i = 0; i < TEAMS; i++)
        teams[i] = split(i);
    for (long round = strtol(argv[1], NULL, 0); round > 0; round--) {
        const int which = (int)(round % TEAMS);
        for (long repeat = 0; repeat < 3; repeat++) {
            const size_t count = 300 + check_random(&seed) % (MOST - 300);
            if (check_random(&seed) % 32 == (uint64_t)shmem_my_pe())
                usleep(1000);
            if (teams[which] != SHMEM_TEAM_INVALID)
                sum(teams[which], count, 3 * round + repeat);
        }
        if (check_random(&seed) % 4 == 0) {
            shmem_team_destroy(teams[which]);
            teams[which] = split((int)(check_random(&seed) % 2));
        }
    }
    shmem_finalize();
}
