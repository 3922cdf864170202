#include "test/net/world.h"

#include "transports/net/startup.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/hash.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Stuck means both, since connecting and time-outs go by the clock, and the rest by steps. */
#define LONGEST_RUN (180 * PASH_SECOND)
enum { MOST_STEPS = 1000000 };

struct world world;

static uint64_t steps, began;
static struct pash_layout layout;
static pthread_barrier_t exchanging;
/* The directory's callbacks do not say who calls. */
static _Thread_local struct world_pe *current;

static const void *address_of(int pe, size_t *size)
{
    *size = world.pes[pe].published_size;
    return world.pes[pe].published;
}

static const char *host_of(int pe)
{
    return "memory";
}

static void peer_lost(int pe, bool silent, const char *reason)
{
    current->losses++;
    current->lost = pe;
    current->lost_to_silence = silent;
}

static void require(bool holds, const char *what)
{
    if (!holds)
        pash_fatal("seed %" PRIu64 ": cannot %s", world.seed, what);
}

static void wait_for_all(void)
{
    const int result = pthread_barrier_wait(&exchanging);
    require(result == 0 || result == PTHREAD_BARRIER_SERIAL_THREAD, "wait for the other PEs");
}

static void exchange(const void *address, size_t size)
{
    wait_for_all(); /* until nobody reads the last */
    memcpy(current->published, address, current->published_size = size);
    wait_for_all();
}

void world_create(int npes, uint64_t seed)
{
    world = (struct world){npes, seed, seed};
    world.pes = aligned_alloc(_Alignof(struct world_pe), (size_t)npes * sizeof *world.pes);
    require(world.pes, "allocate the PEs");
    memset(world.pes, 0, (size_t)npes * sizeof *world.pes);
    world.fabrics = pash_calloc((size_t)npes, sizeof *world.fabrics);
    for (int pe = 0; pe < npes; pe++)
        world.fabrics[pe] = memory_fabric_make(world.fabrics, pe, seed);
}

static char *view_of(int pe, uint64_t segment)
{
    return (char *)world.pes[pe].memory;
}

static void lay_out(void)
{
    const int each = world.pes_per_host;
    struct pash_seat *seats = pash_calloc((size_t)world.npes, sizeof *seats);
    int *members = pash_calloc((size_t)world.npes, sizeof *members);
    int *starts = pash_calloc((size_t)world.npes + 1, sizeof *starts);

    for (int pe = 0; pe < world.npes; pe++) {
        seats[pe] = (struct pash_seat){pe / each, (unsigned)(pe % each), 1};
        members[pe] = pe;
        starts[pe / each + 1] = pe + 1;
    }
    layout = (struct pash_layout){world.npes / each, seats, members, starts};
}

static void *connect_pe(void *pe)
{
    current = pe;
    pash_net_connect(&current->net,
                     &(struct pash_peer_directory){77, address_of, host_of, peer_lost, exchange,
                                                   layout, view_of});
    return NULL;
}

void world_connect(void)
{
    pthread_t *threads = pash_calloc((size_t)world.npes, sizeof *threads);

    if (world.pes_per_host)
        lay_out();
    require(pthread_barrier_init(&exchanging, NULL, (unsigned)world.npes) == 0, "make a barrier");
    for (int i = 0; i < world.npes; i++) {
        struct world_pe *pe = &world.pes[i];
        const struct pash_window window = {.base = (char *)pe->memory, .size = sizeof pe->memory};
        pash_net_open(&pe->net, &memory_fabric_ops, &world.fabrics[i].fabric, i, world.npes, 0);
        require(pash_net_expose(&pe->net, &window) == 0, "expose memory");
        pe->published_size = pash_net_terms(&pe->net, pe->published);
    }
    for (int i = 0; i < world.npes; i++)
        require(pthread_create(&threads[i], NULL, connect_pe, &world.pes[i]) == 0, "start a PE");
    for (int i = 0; i < world.npes; i++)
        require(pthread_join(threads[i], NULL) == 0, "join a PE");
    require(pthread_barrier_destroy(&exchanging) == 0, "destroy a barrier");
    free(threads);
    for (struct world_pe *pe = world.pes; pe < world.pes + world.npes; pe++) {
        /* A third of the seeds have stages. */
        pe->channel = pash_net_open_channel(&pe->net, world.seed % 3 == 0);
        require(pe->channel, "open a channel");
    }
    steps = 0;
    began = pash_now();
}

void world_destroy(void)
{
    /* So that no PE waits for one that has closed. */
    for (int pe = 0; pe < world.npes; pe++)
        world.fabrics[pe].health = MEMORY_BROKEN;
    for (int pe = 0; pe < world.npes; pe++) {
        pash_net_close(&world.pes[pe].net);
        pash_net_close_channel(world.pes[pe].channel);
    }
    free((void *)layout.seats);
    free((void *)layout.members);
    free((void *)layout.host_starts);
    layout = (struct pash_layout){0};
    free(world.pes);
    free(world.fabrics);
}

uint64_t world_below(uint64_t limit)
{
    return pash_random(&world.random) % limit;
}

static void step(int pe)
{
    int descriptor;

    require(++steps < MOST_STEPS || pash_now() - began < LONGEST_RUN, "go on: the job is stuck");
    if (world.pes[pe].is_stopped)
        return;
    current = &world.pes[pe];
    /* As the progress thread, as a caller that tests, or as one that waits. */
    if (world_below(16) == 0)
        (void)pash_net_prepare_sleep(&current->net, &descriptor);
    (void)pash_net_progress(&current->net, world_below(2));
    if (world.invariant)
        world.invariant(pe);
}

void world_step_of(int pe)
{
    current = &world.pes[pe];
    (void)pash_net_progress(&current->net, true);
}

void world_step(void)
{
    step((int)world_below((uint64_t)world.npes));
}

/* Among hundreds of PEs, the one that waits would seldom get a turn. */
static void step_for(int pe)
{
    if (world_below(4) == 0)
        step(pe);
    else
        world_step();
}

void world_post(int pe, struct pash_op op)
{
    for (current = &world.pes[pe]; !pash_net_post(current->channel, &op); current = &world.pes[pe])
        step_for(pe);
}

void world_await(const struct pash_completion *completion)
{
    while (!pash_completion_done(completion))
        world_step();
}

void world_flush(int pe, int target)
{
    struct pash_completion flushed = {0};

    current = &world.pes[pe];
    pash_net_flush(current->channel, target, &flushed);
    while (!pash_completion_done(&flushed))
        step_for(pe);
}
