/* random_teams SEED ROUNDS: random nested splits, checked against lists of PEs, with random
 * collectives on each team. Some teams stay alive, so the members' scratch areas drift apart. */
#include "model.h"

enum { ROOM = 1 << 15, MOST_PES = 256, DEEPEST = 4, TRIALS = 4, MOST_KEPT = 64 };

struct members {
    int size;
    int pes[MOST_PES];
};

static uint32_t *dest;
static uint32_t *source;
static shmem_team_t kept[MOST_KEPT];
static size_t kept_count;

static int below(uint64_t *state, int bound)
{
    return (int)(check_random(state) % (uint64_t)bound);
}

static int position_in(const struct members *members, int pe)
{
    for (int rank = 0; rank < members->size; rank++)
        if (members->pes[rank] == pe)
            return rank;
    return -1;
}

static struct members every(const struct members *parent, int start, int stride, int most)
{
    struct members subset = {0};
    for (int rank = start; rank >= 0 && rank < parent->size && subset.size < most; rank += stride)
        subset.pes[subset.size++] = parent->pes[rank];
    return subset;
}

static void explore(shmem_team_t team, const struct members *members, uint64_t state, int depth);

/* Each child gets a sequence of its own, so that those outside it stay in step. */
static void visit(shmem_team_t team, const struct members *members, uint64_t seed, int depth)
{
    const int rank = position_in(members, shmem_my_pe());
    CHECK_EQ(team != SHMEM_TEAM_INVALID, rank >= 0);
    if (rank < 0)
        return;
    explore(team, members, seed + (uint64_t)members->pes[0], depth + 1);
    if (seed % 4 == 0 && kept_count < MOST_KEPT)
        kept[kept_count++] = team;
    else
        shmem_team_destroy(team);
}

static void split_strided(shmem_team_t parent, const struct members *members, uint64_t *state,
                          int depth)
{
    const int stride = below(state, 7) - 3;
    const int inset = below(state, (members->size + 1) / 2);
    const int start = stride < 0 ? members->size - 1 - inset : inset;
    const struct members subset =
        every(members, start, stride, stride ? 1 + below(state, 2 * members->size) : 1);
    shmem_team_t team;
    CHECK_EQ(shmem_team_split_strided(parent, start, stride, subset.size, NULL, 0, &team), 0);
    visit(team, &subset, check_random(state), depth);
}

static void split_2d(shmem_team_t parent, const struct members *members, uint64_t *state, int depth)
{
    const int width = 1 + below(state, members->size + 1);
    const int rank = shmem_team_my_pe(parent);
    const struct members row = every(members, rank - rank % width, 1, width);
    const struct members column = every(members, rank % width, width, MOST_PES);
    shmem_team_t x;
    shmem_team_t y;
    CHECK_EQ(shmem_team_split_2d(parent, width, NULL, 0, &x, NULL, 0, &y), 0);
    visit(x, &row, check_random(state), depth);
    visit(y, &column, check_random(state), depth);
}

static void explore(shmem_team_t team, const struct members *members, uint64_t state, int depth)
{
    const struct party party = party_of(team);
    CHECK_EQ(party.size, members->size);
    CHECK_EQ(party.rank, position_in(members, shmem_my_pe()));
    for (int rank = 0; rank < members->size; rank++)
        CHECK_EQ(shmem_team_translate_pe(team, rank, SHMEM_TEAM_WORLD), members->pes[rank]);
    for (int pe = 0; pe < shmem_n_pes(); pe++)
        CHECK_EQ(shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, team), position_in(members, pe));

    for (int i = 0; i < TRIALS; i++) {
        struct trial trial = random_trial(&party, &state, ROOM);
        trial.dest = dest;
        trial.source = source;
        run_trial(&party, trial);
        if (i == TRIALS / 2 && depth < DEEPEST && members->size > 1)
            (below(&state, 2) ? split_strided : split_2d)(team, members, &state, depth);
    }
}

int main(int argc, char **argv)
{
    shmem_init();
    CHECK(argc == 3 && shmem_n_pes() <= MOST_PES);
    uint64_t state = strtoull(argv[1], NULL, 0);
    dest = shmem_malloc(ROOM * sizeof *dest);
    source = shmem_malloc(ROOM * sizeof *source);
    CHECK(dest && source);

    struct members world = {0};
    struct members host = {0};
    for (int pe = 0; pe < shmem_n_pes(); pe++) {
        world.pes[world.size++] = pe;
        if (shmem_ptr(dest, pe))
            host.pes[host.size++] = pe;
    }
    for (long round = strtol(argv[2], NULL, 0); round > 0; round--) {
        if (round % 4)
            explore(SHMEM_TEAM_WORLD, &world, check_random(&state), 0);
        else
            explore(SHMEM_TEAM_SHARED, &host, check_random(&state), 0);
    }
    while (kept_count)
        shmem_team_destroy(kept[--kept_count]);
    shmem_free(dest);
    shmem_free(source);
    shmem_finalize();
    return 0;
}
