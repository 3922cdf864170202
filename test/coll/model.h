/* Runs one collective on generated data and compares the result with a sequential computation.
 * Buffers are filled just before the call and spoilt just after it, with no barrier, so a PE that
 * touches another's memory too early or too late is caught. */
#ifndef TEST_COLL_MODEL_H
#define TEST_COLL_MODEL_H

#include "check.h"

#include <shmemx.h>
#include <stdbool.h>

enum kind {
    BROADCAST,
    FCOLLECT,
    ALLTOALL,
    REDUCE,
    COLLECT,
    ALLTOALLS, /* the last that active sets have */
    INSCAN,
    EXSCAN,
    GATHER,
    SCATTER,
    REDUCE_ROOT,
    REDUCE_SCATTER,
    KINDS
};

static const char *const kind_names[KINDS] = {
    "broadcast", "fcollect", "alltoall", "reduce",  "collect",     "alltoalls",
    "inscan",    "exscan",   "gather",   "scatter", "reduce_root", "reduce_scatter"};

enum { DEST_STRIDE = 3, SOURCE_STRIDE = 2, GUARD = 16 };
#define POISON 0xdeadbeefU

/* A team, or with a pSync an active set. */
struct party {
    shmem_team_t team;
    int rank;
    int size;
    int start;
    int log_stride;
    long *psync;
};

struct trial {
    size_t count;
    enum kind kind;
    int root;
    bool in_place;
    uint32_t seed;
    uint32_t *dest;
    uint32_t *source;
};

static inline struct party party_of(shmem_team_t team)
{
    return (struct party){
        .team = team, .rank = shmem_team_my_pe(team), .size = shmem_team_n_pes(team)};
}

static inline bool has_nonblocking_form(enum kind kind)
{
    return kind <= REDUCE || kind >= GATHER;
}

static inline bool may_be_in_place(enum kind kind)
{
    return kind == BROADCAST || kind == REDUCE || kind == INSCAN || kind == EXSCAN ||
           kind >= REDUCE_ROOT;
}

static inline bool has_a_block_a_member(enum kind kind)
{
    return !may_be_in_place(kind) || kind == REDUCE_SCATTER;
}

/* An element is a product, so that a sum over ranks is one too. */
static inline uint32_t rank_factor(const struct trial *trial, int rank)
{
    uint64_t state = (uint64_t)trial->seed << 16 | (uint64_t)rank;
    return (uint32_t)check_random(&state) | 1;
}

static inline uint32_t factors_below(const struct trial *trial, int ranks)
{
    uint32_t sum = 0;
    for (int rank = 0; rank < ranks; rank++)
        sum += rank_factor(trial, rank);
    return sum;
}

static inline uint32_t element(uint32_t factor, size_t index)
{
    return factor * (2 * (uint32_t)index + 1);
}

/* A third of a collect's members give nothing. */
static inline size_t count_of(const struct trial *trial, int rank)
{
    if (trial->kind != COLLECT)
        return trial->count;
    const uint32_t choice = rank_factor(trial, rank) / 2 % 3;
    return choice ? trial->count / choice : 0;
}

static inline size_t source_length(const struct party *party, const struct trial *trial)
{
    const size_t all = trial->count * (size_t)party->size;
    if (trial->kind == ALLTOALLS)
        return all * SOURCE_STRIDE;
    return trial->kind == ALLTOALL || trial->kind == SCATTER || trial->kind == REDUCE_SCATTER
               ? all
               : trial->count;
}

static inline size_t dest_length(const struct party *party, const struct trial *trial)
{
    const size_t all = trial->count * (size_t)party->size;
    if (trial->kind == ALLTOALLS)
        return all * DEST_STRIDE;
    return trial->kind == FCOLLECT || trial->kind == COLLECT || trial->kind == ALLTOALL ||
                   trial->kind == GATHER
               ? all
               : trial->count;
}

static inline void prepare(const struct party *party, struct trial *trial)
{
    if (trial->in_place)
        trial->dest = trial->source;
    const size_t sources = source_length(party, trial);
    const size_t poisoned = (trial->in_place ? sources : dest_length(party, trial)) + GUARD;
    const uint32_t factor = rank_factor(trial, party->rank);
    for (size_t i = 0; i < poisoned; i++)
        trial->dest[i] = POISON;
    for (size_t i = 0; i < sources; i++)
        trial->source[i] = element(factor, i);
}

static inline void call_on_active_set(const struct party *party, const struct trial *trial)
{
    static int work[SHMEM_REDUCE_MIN_WRKDATA_SIZE]; /* never touched, so never larger */
    void *dest = trial->dest;
    const void *source = trial->source;
    const size_t count = count_of(trial, party->rank);
#define SET party->start, party->log_stride, party->size
    if (trial->kind == BROADCAST)
        shmem_broadcast32(dest, source, count, trial->root, SET, party->psync);
    else if (trial->kind == FCOLLECT)
        shmem_fcollect32(dest, source, count, SET, party->psync);
    else if (trial->kind == ALLTOALL)
        shmem_alltoall32(dest, source, count, SET, party->psync);
    else if (trial->kind == REDUCE)
        shmem_int_sum_to_all(dest, source, (int)count, SET, work, party->psync);
    else if (trial->kind == COLLECT)
        shmem_collect32(dest, source, count, SET, party->psync);
    else
        shmem_alltoalls32(dest, source, DEST_STRIDE, SOURCE_STRIDE, count, SET, party->psync);
#undef SET
}

/* With a request, calls the non-blocking form. */
static inline int call_on_team(const struct party *party, const struct trial *trial,
                               shmemx_req_h *req)
{
#define BUFFERS party->team, trial->dest, trial->source, count_of(trial, party->rank)
#define EITHER(prefix, name, ...) \
    (req ? shmemx_uint32_##name##_nb(__VA_ARGS__, req) : prefix##_uint32_##name(__VA_ARGS__))
    switch (trial->kind) {
    case BROADCAST:
        return EITHER(shmem, broadcast, BUFFERS, trial->root);
    case FCOLLECT:
        return EITHER(shmem, fcollect, BUFFERS);
    case ALLTOALL:
        return EITHER(shmem, alltoall, BUFFERS);
    case REDUCE:
        return EITHER(shmem, sum_reduce, BUFFERS);
    case COLLECT:
        return shmem_uint32_collect(BUFFERS);
    case ALLTOALLS:
        return shmem_uint32_alltoalls(party->team, trial->dest, trial->source, DEST_STRIDE,
                                      SOURCE_STRIDE, trial->count);
    case INSCAN:
        return shmem_uint32_sum_inscan(BUFFERS);
    case EXSCAN:
        return shmem_uint32_sum_exscan(BUFFERS);
    case GATHER:
        return EITHER(shmemx, gather, BUFFERS, trial->root);
    case SCATTER:
        return EITHER(shmemx, scatter, BUFFERS, trial->root);
    case REDUCE_ROOT:
        return EITHER(shmemx, sum_reduce_root, BUFFERS, trial->root);
    default:
        return EITHER(shmemx, sum_reduce_scatter, BUFFERS);
    }
#undef BUFFERS
#undef EITHER
}

static inline void expect(const struct party *party, const struct trial *trial, const char *what,
                          const uint32_t *array, size_t index, uint32_t wanted)
{
    CHECK_THAT(array[index] == wanted,
               "%s of %zu%s on %s of %d, root %d, seed %u: rank %d has %s[%zu] = %#x, not %#x",
               kind_names[trial->kind], trial->count, trial->in_place ? " in place" : "",
               party->psync ? "an active set" : "a team", party->size, trial->root, trial->seed,
               party->rank, what, index, array[index], wanted);
}

/* dest, from `*at` on, must hold `count` elements with this factor, starting from `first`. */
static inline void expect_run(const struct party *party, const struct trial *trial, size_t *at,
                              uint32_t factor, size_t first, size_t count)
{
    for (size_t i = 0; i < count; i++, ++*at)
        if (trial->dest[*at] != element(factor, first + i))
            expect(party, trial, "dest", trial->dest, *at, element(factor, first + i));
}

/* Returns how much of dest the collective should have written. */
static inline size_t expect_result(const struct party *party, const struct trial *trial)
{
    const enum kind kind = trial->kind;
    const size_t count = trial->count;
    const size_t own_block = count * (size_t)party->rank;
    const bool is_root = party->rank == trial->root;
    size_t at = 0;
    if (kind == BROADCAST ? party->psync && is_root
                          : (kind == GATHER || kind == REDUCE_ROOT) && !is_root)
        return 0;
    if (kind == BROADCAST || kind == SCATTER) {
        expect_run(party, trial, &at, rank_factor(trial, trial->root),
                   kind == SCATTER ? own_block : 0, count);
    } else if (kind == ALLTOALLS) {
        for (int rank = 0; rank < party->size; rank++)
            for (size_t i = 0; i < count; i++) {
                expect_run(party, trial, &at, rank_factor(trial, rank),
                           (own_block + i) * SOURCE_STRIDE, 1);
                for (int gap = 1; gap < DEST_STRIDE; gap++)
                    expect(party, trial, "dest", trial->dest, at++, POISON);
            }
    } else if (may_be_in_place(kind)) {
        const int terms = kind == INSCAN   ? party->rank + 1
                          : kind == EXSCAN ? party->rank
                                           : party->size;
        expect_run(party, trial, &at, factors_below(trial, terms),
                   kind == REDUCE_SCATTER ? own_block : 0, count);
    } else {
        for (int rank = 0; rank < party->size; rank++)
            expect_run(party, trial, &at, rank_factor(trial, rank),
                       kind == ALLTOALL ? own_block : 0, count_of(trial, rank));
    }
    return at;
}

static inline void verify(const struct party *party, const struct trial *trial)
{
    const size_t sources = source_length(party, trial);
    const uint32_t factor = rank_factor(trial, party->rank);
    /* An in-place reduce-scatter leaves the rest of its array undefined. */
    const size_t written = expect_result(party, trial);
    const size_t intact = !trial->in_place ? 0 : trial->kind == REDUCE_SCATTER ? sources : written;
    for (size_t i = intact; i < sources; i++)
        if (trial->source[i] != element(factor, i))
            expect(party, trial, "source", trial->source, i, element(factor, i));
    const size_t end = (trial->in_place ? sources : dest_length(party, trial)) + GUARD;
    for (size_t i = trial->in_place ? sources : written; i < end; i++)
        if (trial->dest[i] != POISON)
            expect(party, trial, "dest", trial->dest, i, POISON);
    memset(trial->source, 0x55, sources * sizeof *trial->source);
    memset(trial->dest, 0x55, written * sizeof *trial->dest);
}

static inline void run_trial(const struct party *party, struct trial trial)
{
    prepare(party, &trial);
    if (party->psync)
        call_on_active_set(party, &trial);
    else
        CHECK_EQ(call_on_team(party, &trial, NULL), 0);
    verify(party, &trial);
}

/* A trial whose buffers each need at most `room` elements; small counts are the likelier. */
static inline struct trial random_trial(const struct party *party, uint64_t *state, size_t room)
{
    struct trial trial = {.kind = check_random(state) % (party->psync ? ALLTOALLS + 1 : KINDS)};
    size_t most = room - GUARD;
    if (has_a_block_a_member(trial.kind))
        most /= (size_t)party->size * DEST_STRIDE;
    most >>= check_random(state) % 14;
    trial.count = check_random(state) % (most + 1);
    trial.root = (int)(check_random(state) % (uint64_t)party->size);
    trial.in_place = check_random(state) % 2 && may_be_in_place(trial.kind);
    trial.seed = (uint32_t)check_random(state);
    return trial;
}

#endif
