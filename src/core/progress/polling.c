#include "core/progress/polling.h"

#include "core/job/job.h"
#include "core/progress/yield.h"
#include "util/cancellation.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/futex.h"
#include "util/helper_thread.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

/* A PE that polled this recently is taken to be polling still. */
#define STILL_POLLING (50 * PASH_MICROSECOND)
/* The thread often shares the PE's core, so each look costs the PE a few microseconds. */
#define LONGEST_ASIDE PASH_MILLISECOND
#define SHORTEST_ASIDE (20 * PASH_MICROSECOND)

/* On a crowded machine, sleeps up to this long are lengthened in full. */
#define LONGEST_STRETCHED (2 * PASH_MILLISECOND)

static struct {
    _Atomic uint64_t last_poll;
    _Atomic uint32_t events; /* counts polls that did something; waiters sleep on it */
    _Atomic uint32_t sleepers;
    atomic_bool deaf; /* the thread sleeps without watching the network */
    atomic_bool running;
    int doorbell;
    pthread_t thread;
} progress = {.doorbell = -1};

/* Both sides are sequentially consistent: either we see the sleeper, or it sees the event. */
static void announce(void)
{
    atomic_fetch_add(&progress.events, 1);
    if (atomic_load(&progress.sleepers))
        pash_futex_wake(&progress.events);
}

static void ring(void)
{
    PASH_UNCANCELLABLE();
    (void)eventfd_write(progress.doorbell, 1); /* fails only when it is already ringing */
}

/* Returns whether the descriptor, which may be -1, became readable. */
static bool doze(int descriptor, uint64_t duration)
{
    struct pollfd watched[] = {{progress.doorbell, POLLIN, 0}, {descriptor, POLLIN, 0}};
    const struct timespec time = pash_timespec(
        pash_max(duration, pash_min(duration, LONGEST_STRETCHED) * pash_sleep_factor()));
    eventfd_t rings;

    atomic_store(&progress.deaf, descriptor < 0);
    const int ready = ppoll(watched, PASH_COUNT(watched), &time, NULL);
    atomic_store(&progress.deaf, false);
    if (ready < 0 && errno != EINTR)
        pash_fatal_errno("wait for the network", errno);
    if ((watched[0].revents | watched[1].revents) & POLLNVAL)
        pash_fatal("the program closed a descriptor that the library uses for the network; close "
                   "only descriptors that the program opened");
    if (watched[0].revents)
        (void)eventfd_read(progress.doorbell, &rings);
    return watched[1].revents != 0;
}

static void *serve_peers(void *unused)
{
    uint64_t aside = LONGEST_ASIDE;
    bool stood_aside = false;
    bool stirred = false;

    if (pash_sleep_factor() == 1)
        pash_ask_for_short_slices();

    while (atomic_load(&progress.running)) {
        const uint64_t last_poll = atomic_load(&progress.last_poll);
        if (pash_now() - last_poll < STILL_POLLING) {
            (void)doze(-1, aside);
            aside = pash_min(aside + aside / 4, LONGEST_ASIDE);
            stood_aside = true;
            continue;
        }
        const bool happened = pash_job.transport->progress(false);
        /* Peers were kept waiting: the program may spin on its memory between short calls. */
        if (happened && stood_aside)
            aside = pash_max(aside / 4, SHORTEST_ASIDE);
        stood_aside = false;
        /* A remote write stirs the descriptor and may end a wait, yet leaves no completion. */
        if (happened || stirred)
            announce();
        int descriptor = -1;
        const uint64_t duration = pash_job.transport->prepare_sleep(&descriptor);
        stirred = duration == 0 || doze(descriptor, duration);
    }
    return unused;
}

void pash_progress_start(void)
{
    if (!pash_job.transport || atomic_load(&progress.running))
        return;
    /* Never closed: a waiter may ring it while the thread is being stopped. */
    if (progress.doorbell < 0)
        progress.doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (progress.doorbell < 0)
        pash_fatal_errno("create the progress thread's descriptor", errno);
    atomic_store(&progress.running, true);
    progress.thread = pash_thread_start("pash-progress", serve_peers, NULL);
}

void pash_progress_stop(void)
{
    if (!atomic_exchange(&progress.running, false))
        return;
    ring();
    const int error = pthread_join(progress.thread, NULL);
    if (error)
        pash_fatal_errno("stop the progress thread", error);
}

bool pash_progress(void)
{
    if (!pash_job.transport)
        return false;
    atomic_store_explicit(&progress.last_poll, pash_now(), memory_order_relaxed);
    if (!pash_job.transport->progress(true))
        return false;
    announce();
    return true;
}

/* Hands the network to the thread, which wakes us. Were both to watch the descriptor, the one that
 * lost the race for a message would sleep through it. */
void pash_progress_sleep(uint64_t duration)
{
    /* As of this thread's last sleep, hence from before it last looked at its condition. */
    static PASH_THREAD_LOCAL uint32_t seen;

    atomic_store(&progress.last_poll, 0);
    if (atomic_exchange(&progress.deaf, false))
        ring();
    atomic_fetch_add(&progress.sleepers, 1);
    pash_futex_wait(&progress.events, seen, duration);
    atomic_fetch_sub(&progress.sleepers, 1);
    seen = atomic_load(&progress.events);
}
