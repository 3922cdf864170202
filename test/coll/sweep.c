/* sweep MOST_BYTES SIZE...: every collective, on teams and active sets of these sizes, on the heap
 * and on static data, at lengths around each power of two up to MOST_BYTES a buffer. */
#include "model.h"

enum { STATIC_ROOM = 1 << 16 };

static uint32_t static_dest[STATIC_ROOM];
static uint32_t static_source[STATIC_ROOM];
/* Successive parties start one element further on, for every alignment to a cache line. */
static long psync_room[SHMEM_SYNC_SIZE + 8];

static uint32_t *heap_dest;
static uint32_t *heap_source;
static size_t most_elements;

static void try_count(const struct party *party, enum kind kind, size_t count, uint64_t *state)
{
    const uint64_t choice = check_random(state);
    struct trial trial = {.kind = kind,
                          .count = count,
                          .root = (int)((choice >> 8) % (uint64_t)party->size),
                          .in_place = choice & 1 && may_be_in_place(kind),
                          .seed = (uint32_t)(choice >> 32)};
    const size_t dests = dest_length(party, &trial);
    const size_t sources = source_length(party, &trial);
    const size_t longest = dests > sources ? dests : sources;
    if (longest > most_elements)
        return;
    const bool fits_static = longest + GUARD + 1 <= STATIC_ROOM;
    trial.dest = (choice & 2 && fits_static ? static_dest : heap_dest) + (choice >> 3 & 1);
    trial.source = (choice & 4 && fits_static ? static_source : heap_source) + (choice >> 4 & 1);
    run_trial(party, trial);
}

/* The thresholds are powers of two, or a cell's payload, which is some cache lines less a stamp. */
static void sweep(const struct party *party)
{
    uint64_t state = (uint64_t)party->size * 2 + !party->psync;
    for (enum kind kind = 0; kind < (party->psync ? ALLTOALLS + 1 : KINDS); kind++) {
        for (size_t count = 0; count < 4; count++)
            try_count(party, kind, count, &state);
        for (size_t power = 8; power <= most_elements; power *= 2) {
            if (power <= 512) {
                try_count(party, kind, power - 2, &state);
                try_count(party, kind, power * 3 / 2 - 2 + check_random(&state) % 2, &state);
            }
            try_count(party, kind, power - 1, &state);
            try_count(party, kind, power + check_random(&state) % 2, &state);
        }
    }
}

static void sweep_team(int size)
{
    /* Odd sizes run backwards, so that ranks and PE numbers differ. */
    const bool backwards = size % 2;
    shmem_team_t team;
    CHECK_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, backwards ? shmem_n_pes() - 1 : 0,
                                      backwards ? -1 : 1, size, NULL, 0, &team),
             0);
    if (team != SHMEM_TEAM_INVALID) {
        const struct party party = party_of(team);
        sweep(&party);
        shmem_team_destroy(team);
    }
}

static void sweep_active_set(int size)
{
    struct party party = {.size = size, .psync = psync_room + size % 8};
    party.log_stride = 2 * size <= shmem_n_pes() && size % 2;
    party.start = shmem_n_pes() - 1 - ((size - 1) << party.log_stride);
    const int distance = shmem_my_pe() - party.start;
    party.rank = distance >> party.log_stride;
    if (distance >= 0 && party.rank << party.log_stride == distance) {
        sweep(&party);
        for (size_t i = 0; i < COUNT_OF(psync_room); i++)
            CHECK_EQ(psync_room[i], SHMEM_SYNC_VALUE);
    }
}

int main(int argc, char **argv)
{
    shmem_init();
    CHECK(argc > 2);
    most_elements = strtoul(argv[1], NULL, 0) / sizeof(uint32_t) + 1;
    heap_dest = shmem_malloc((most_elements + GUARD + 1) * sizeof *heap_dest);
    heap_source = shmem_malloc((most_elements + GUARD + 1) * sizeof *heap_source);
    CHECK(heap_dest && heap_source);
    for (int i = 2; i < argc; i++) {
        const int size = (int)strtol(argv[i], NULL, 0);
        sweep_team(size);
        shmem_barrier_all();
        sweep_active_set(size);
        shmem_barrier_all();
    }
    shmem_free(heap_dest);
    shmem_free(heap_source);
    shmem_finalize();
    return 0;
}
