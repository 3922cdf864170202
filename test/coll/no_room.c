/* no_room STRIDE: PE 0 and PE STRIDE fill their library memory with teams. Collectives that would
 * keep data there still give the right results, on the world and on an active set. */
#include "model.h"

enum { ROOM = 1 << 14 };

static uint32_t dest[ROOM];
static uint32_t source[ROOM];
static long psync[SHMEM_SYNC_SIZE];

static void split_until_full(shmem_team_t parent, int start, int size)
{
    shmem_team_t team;
    while (shmem_team_split_strided(parent, start, 1, size, NULL, 0, &team) == 0)
        continue;
}

static void try_kinds(const struct party *party, enum kind end)
{
    static const size_t counts[] = {1, 9, 40, 128, 300};
    for (enum kind kind = 0; kind < end; kind++)
        for (size_t i = 0; i < COUNT_OF(counts); i++)
            run_trial(party, (struct trial){.kind = kind,
                                            .count = counts[i],
                                            .root = (int)(5 * i) % party->size,
                                            .seed = (uint32_t)i,
                                            .dest = dest,
                                            .source = source});
}

int main(int argc, char **argv)
{
    shmem_init();
    CHECK(argc == 2 && shmem_n_pes() <= 16);
    shmem_team_t pair;
    CHECK_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, (int)strtol(argv[1], NULL, 0), 2, NULL,
                                      0, &pair),
             0);
    if (pair != SHMEM_TEAM_INVALID) {
        split_until_full(pair, 0, 2);
        /* A team of one takes the least room. */
        split_until_full(pair, 0, 1);
        split_until_full(pair, 1, 1);
    }
    struct party party = party_of(SHMEM_TEAM_WORLD);
    try_kinds(&party, KINDS);
    party.psync = psync;
    try_kinds(&party, ALLTOALLS + 1);
    for (size_t i = 0; i < COUNT_OF(psync); i++)
        CHECK_EQ(psync[i], SHMEM_SYNC_VALUE);
    shmem_finalize();
    return 0;
}
