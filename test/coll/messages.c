/* messages KIND:COUNT...: runs each collective on the world, and checks its result, in an epoch of
 * its own: every shmem_finalize reports the totals so far to SHMEM_STATS. A KIND is one of
 * model.h's, "barrier", or "none" for what every epoch has. Or it is "split" or "split_2d", done
 * COUNT times, each on a team that the last one made. */
#include "model.h"

enum { ROOM = 1 << 17 };

static uint32_t dest[ROOM];
static uint32_t source[ROOM];

static void split(bool in_two_dimensions, size_t times)
{
    const int npes = shmem_n_pes();
    shmem_team_t team = SHMEM_TEAM_WORLD;
    shmem_team_t column;
    while (times--) {
        if (in_two_dimensions)
            CHECK_EQ(shmem_team_split_2d(team, npes, NULL, 0, &team, NULL, 0, &column), 0);
        else
            CHECK_EQ(shmem_team_split_strided(team, 0, 1, npes, NULL, 0, &team), 0);
    }
}

static void run_named(const char *name, size_t count)
{
    const struct party party = party_of(SHMEM_TEAM_WORLD);
    struct trial trial = {
        .count = count, .root = party.size / 3, .seed = 1, .dest = dest, .source = source};
    while (trial.kind < KINDS && strcmp(kind_names[trial.kind], name) != 0)
        trial.kind++;
    CHECK(trial.kind < KINDS);
    CHECK(dest_length(&party, &trial) + GUARD <= ROOM && source_length(&party, &trial) <= ROOM);
    run_trial(&party, trial);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        shmem_init();
        const char *name = argv[i];
        char *colon = strchr(argv[i], ':');
        CHECK(colon);
        *colon = '\0';
        const size_t count = strtoul(colon + 1, NULL, 0);
        if (strcmp(name, "barrier") == 0)
            shmem_barrier_all();
        else if (strncmp(name, "split", strlen("split")) == 0)
            split(strcmp(name, "split_2d") == 0, count);
        else if (strcmp(name, "none") != 0)
            run_named(name, count);
        shmem_finalize();
    }
    return 0;
}
