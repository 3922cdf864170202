/* Every put, get and put-with-signal. */
#include "typed.h"

enum routine {
    PUT,
    PUT_NBI,
    PUT_SIGNAL,
    PUT_SIGNAL_NBI,
    GET,
    GET_NBI, /* all have these */
    IPUT,
    IBPUT,
    IGET,
    IBGET, /* the mem routines lack these */
    P,
    G, /* and the sized ones these */
    ROUTINES
};

enum { COUNT = 5, BLOCK = 2, DST = 4, SST = 3, ROW = COUNT * DST + 2, SIGNAL = 21 };

static const struct shape {
    const char *name;
    bool is_get;
    size_t blocks, block, dst, sst;
} shapes[ROUTINES] = {
    [PUT] = {"put", false, COUNT, 1, 1, 1},
    [PUT_NBI] = {"put_nbi", false, COUNT, 1, 1, 1},
    [PUT_SIGNAL] = {"put_signal", false, COUNT, 1, 1, 1},
    [PUT_SIGNAL_NBI] = {"put_signal_nbi", false, COUNT, 1, 1, 1},
    [GET] = {"get", true, COUNT, 1, 1, 1},
    [GET_NBI] = {"get_nbi", true, COUNT, 1, 1, 1},
    [IPUT] = {"iput", false, COUNT, 1, DST, SST},
    [IBPUT] = {"ibput", false, COUNT, BLOCK, DST, SST},
    [IGET] = {"iget", true, COUNT, 1, DST, SST},
    [IBGET] = {"ibget", true, COUNT, BLOCK, DST, SST},
    [P] = {"p", false, 1, 1, 1, 1},
    [G] = {"g", true, 1, 1, 1, 1},
};

typedef void adapter(enum routine routine, void *to, const void *from, uint64_t *signal, int pe);

static void check_dest(const char *label, const struct element *type, const struct shape *shape,
                       const void *dest)
{
    any_element wanted[ROW];

    memset(wanted, 0, sizeof wanted);
    for (size_t block = 0; block < shape->blocks; block++)
        for (size_t i = 0; i < shape->block; i++)
            type->make(element_at(type, wanted, 1 + block * shape->dst + i),
                       seed_of(shape->is_get ? right : left, block * shape->sst + i));
    check_elements(label, shape->name, type, dest, wanted, ROW);
}

/* Runs the routines before `end` against the PE to the right. */
static void drive(const char *label, const struct element *type, adapter *call, enum routine end,
                  bool on_context)
{
    void *source = take(ROW * type->size), *dests[ROUTINES];
    uint64_t *signal = TAKE(uint64_t, 1);

    make_source(type, source, ROW, me);
    shmem_sync_all();
    for (enum routine routine = PUT; routine < end; routine++) {
        dests[routine] = take(ROW * type->size);
        call(routine, element_at(type, dests[routine], 1), source, signal,
             on_context ? reversed(right) : right);
        if (shapes[routine].is_get && routine != GET_NBI)
            check_dest(label, type, &shapes[routine], dests[routine]);
    }
    shmem_ctx_quiet(on_context ? reversed_ctx : SHMEM_CTX_DEFAULT);
    shmem_sync_all();
    for (enum routine routine = PUT; routine < end; routine++)
        check_dest(label, type, &shapes[routine], dests[routine]);
    CHECK_THAT(shmem_signal_fetch(signal) == 2 * SIGNAL, "%s: the signal is wrong", label);
}

/* CALL(name, stem, suffix, arguments) calls one routine. */
#define CONTIGUOUS_ROUTINES(CALL, name)                                                          \
    if (routine == PUT)                                                                          \
        CALL(name, put, , dest, source, COUNT, pe);                                              \
    if (routine == PUT_NBI)                                                                      \
        CALL(name, put, _nbi, dest, source, COUNT, pe);                                          \
    if (routine == PUT_SIGNAL)                                                                   \
        CALL(name, put, _signal, dest, source, COUNT, signal, SIGNAL, SHMEM_SIGNAL_ADD, pe);     \
    if (routine == PUT_SIGNAL_NBI)                                                               \
        CALL(name, put, _signal_nbi, dest, source, COUNT, signal, SIGNAL, SHMEM_SIGNAL_ADD, pe); \
    if (routine == GET)                                                                          \
        CALL(name, get, , dest, source, COUNT, pe);                                              \
    if (routine == GET_NBI)                                                                      \
        CALL(name, get, _nbi, dest, source, COUNT, pe);

#define STRIDED_ROUTINES(CALL, name)                                   \
    if (routine == IPUT)                                               \
        CALL(name, iput, , dest, source, DST, SST, COUNT, pe);         \
    if (routine == IBPUT)                                              \
        CALL(name, ibput, , dest, source, DST, SST, BLOCK, COUNT, pe); \
    if (routine == IGET)                                               \
        CALL(name, iget, , dest, source, DST, SST, COUNT, pe);         \
    if (routine == IBGET)                                              \
        CALL(name, ibget, , dest, source, DST, SST, BLOCK, COUNT, pe);

#define TYPED_ROUTINES(CALL, name)          \
    CONTIGUOUS_ROUTINES(CALL, name)         \
    STRIDED_ROUTINES(CALL, name)            \
    if (routine == P)                       \
        CALL(name, p, , dest, *source, pe); \
    if (routine == G)                       \
        *dest = CALL(name, g, , source, pe);

#define SIZED_ROUTINES(CALL, name) CONTIGUOUS_ROUTINES(CALL, name) STRIDED_ROUTINES(CALL, name)

#define BY_TYPE(name, stem, suffix, ...) TYPED(name, stem##suffix, __VA_ARGS__)
#define BY_TYPE_CTX(name, stem, suffix, ...) TYPED_CTX(name, stem##suffix, __VA_ARGS__)
#define BY_GENERIC(name, stem, suffix, ...) GENERIC(name, stem##suffix, __VA_ARGS__)
#define BY_GENERIC_CTX(name, stem, suffix, ...) GENERIC_CTX(name, stem##suffix, __VA_ARGS__)
#define BY_SIZE(bits, stem, suffix, ...) shmem_##stem##bits##suffix(__VA_ARGS__)
#define BY_SIZE_CTX(bits, stem, suffix, ...) \
    shmem_ctx_##stem##bits##suffix(reversed_ctx, __VA_ARGS__)

#define ADAPTER(BODY, CALL, name, type)                                                           \
    static void CALL##_##name(enum routine routine, void *to, const void *from, uint64_t *signal, \
                              int pe)                                                             \
    {                                                                                             \
        type *dest = to;                                                                          \
        const type *source = from;                                                                \
        BODY(CALL, name)                                                                          \
    }

#define TYPED_ADAPTERS(name, type)                   \
    ADAPTER(TYPED_ROUTINES, BY_TYPE, name, type)     \
    ADAPTER(TYPED_ROUTINES, BY_TYPE_CTX, name, type) \
    ADAPTER(TYPED_ROUTINES, BY_GENERIC, name, type)  \
    ADAPTER(TYPED_ROUTINES, BY_GENERIC_CTX, name, type)
PASH_RMA_TYPES(TYPED_ADAPTERS)

#define SIZED_ADAPTERS(bits, size)               \
    ADAPTER(SIZED_ROUTINES, BY_SIZE, bits, void) \
    ADAPTER(SIZED_ROUTINES, BY_SIZE_CTX, bits, void)
PASH_RMA_SIZES(SIZED_ADAPTERS)

ADAPTER(CONTIGUOUS_ROUTINES, BY_SIZE, mem, void)
ADAPTER(CONTIGUOUS_ROUTINES, BY_SIZE_CTX, mem, void)

#define DRIVE(CALL, name, element, end)                          \
    drive(#CALL " " #name, &element, CALL##_##name, end, false); \
    drive(#CALL "_CTX " #name, &element, CALL##_CTX_##name, end, true);
#define DRIVE_TYPE(name, type)                     \
    DRIVE(BY_TYPE, name, element_##name, ROUTINES) \
    DRIVE(BY_GENERIC, name, element_##name, ROUTINES)
#define DRIVE_SIZE(bits, size) DRIVE(BY_SIZE, bits, element_##bits, P)

CASE(transfers_of_every_type)
{
    PASH_RMA_TYPES(DRIVE_TYPE);
}

CASE(transfers_of_every_size)
{
    PASH_RMA_SIZES(DRIVE_SIZE)
    DRIVE(BY_SIZE, mem, element_8, IPUT)
}
