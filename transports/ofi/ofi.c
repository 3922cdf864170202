/* The transport's entry points. One lock covers everything below them, libfabric included. */
#include "transports/ofi/agreement.h"
#include "transports/ofi/congestion.h"
#include "transports/ofi/endpoint.h"
#include "transports/ofi/library.h"
#include "transports/ofi/pace.h"
#include "transports/ofi/transfer.h"
#include "transports/ofi/windows.h"
#include "util/cancellation.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/fair_lock.h"
#include "util/settings.h"

#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>

/* How often the peers are checked for silence. */
#define TICK (100 * PASH_MILLISECOND)
/* The progress thread's sleep while something waits that no incoming message will move. */
#define SHORT_SLEEP (200 * PASH_MICROSECOND)
/* Its sleep during a stream of operations. */
#define STREAM_SLEEP PASH_MILLISECOND
/* How long a stream may neglect a batch, for each that is open: ten times what sending one costs.
 */
#define PATIENCE_PER_BATCH (50 * PASH_MICROSECOND)
/* No empty poll takes this long. */
#define BUSY_POLL (100 * PASH_MICROSECOND)
/* Where nothing wakes the thread, it polls until traffic has paused for this long, and then ever
 * less often. */
#define STILL_BUSY (100 * PASH_MICROSECOND)
#define CLOSE_PATIENCE PASH_SECOND

enum {
    POSTS_PER_POLL = 512, /* a program that only posts must still serve its peers */
    POLLS_WHILE_CONNECTING = 32,
};

static struct {
    _Alignas(PASH_CACHE_LINE) struct pash_fair_lock lock;
    atomic_bool turned_away; /* some thread could not poll */
    int cancel_state;        /* the holder's, from before it locked */
    int local_rank;
    bool connected;
    bool thread_sleeps_long; /* and must be woken for anything that is put off */
    bool stirred;            /* something has happened since the thread's last round */
    struct pash_pace pace;
    uint64_t last_round;
    uint64_t last_stirred;
    uint64_t last_tick;
} state;

/* This thread's next poll only waits for room. Sending every open batch then would leave the stream
 * with small ones, each using up more of that room. */
static PASH_THREAD_LOCAL bool refused;

/* libfabric has cancellation points. Gathering an operation calls none, so it takes the lock alone.
 */
static void lock(void)
{
    const int cancel_state = pash_cancellation_defer();
    pash_fair_lock(&state.lock);
    state.cancel_state = cancel_state;
}

/* Whoever has the lock instead sends the batches that the caller may be waiting for. */
static bool try_lock(void)
{
    if (pash_fair_try_lock(&state.lock)) {
        state.cancel_state = pash_cancellation_defer();
        return true;
    }
    if (!atomic_load_explicit(&state.turned_away, memory_order_relaxed))
        atomic_store_explicit(&state.turned_away, true, memory_order_relaxed);
    return false;
}

static void unlock(void)
{
    const int cancel_state = state.cancel_state;
    pash_fair_unlock(&state.lock);
    pash_cancellation_restore(&cancel_state);
}

static bool has_work_put_off(void)
{
    if (pash_links.attention || pash_transfers_active() || pash_buffers.free[PASH_POOL_RECEIVE])
        return true;
    for (const struct pash_link *link = pash_links.gathering; link; link = link->next_gathering)
        if (link->open)
            return true;
    return false;
}

/* After an outage, TCP is silent until its next try. */
static bool is_silent_for_too_long(const struct pash_link *link)
{
    const double pause =
        pash_fabric.uses_sockets ? pash_congestion_longest_pause(link->acknowledged > 0) : 0;
    return pash_settings.peer_timeout > 0 &&
           (double)link->silence >= (pash_settings.peer_timeout + pause) * (double)PASH_SECOND;
}

/* Core is told without the lock, since it may call back. Links live until close. */
static void report_losses(void)
{
    for (struct pash_link *link = pash_links.all; link; link = link->next) {
        const bool silent = !link->failure;
        if (link->reported || (silent && !is_silent_for_too_long(link)))
            continue;
        const int error = silent ? link->refusal : link->failure;
        link->reported = true;
        unlock();
        pash_links.directory.peer_lost(link->pe, silent,
                                       error ? pash_fabric_strerror(error) : "no answer");
        lock();
        if (!state.connected)
            return;
    }
}

/* Unlocks after anything that may have put work off, or lost a peer. */
static void leave(void)
{
    if (PASH_UNLIKELY(pash_links.has_failure)) {
        pash_links.has_failure = false;
        report_losses();
    }
    if (state.thread_sleeps_long && has_work_put_off()) {
        state.thread_sleeps_long = false;
        pash_fabric_wake();
    }
    unlock();
}

static void watch_peers(uint64_t now)
{
    if (now - state.last_tick < TICK)
        return;
    /* Time for which this process was stopped is not the peers' silence. */
    const uint64_t elapsed = pash_min(now - state.last_tick, 5 * TICK);
    state.last_tick = now;
    for (struct pash_link *link = pash_links.all; link; link = link->next) {
        if (link->advanced || !pash_link_is_busy(link)) {
            link->advanced = false;
            link->silence = 0;
            link->reported = link->reported && link->failure;
            continue;
        }
        /* A transfer may only be waiting its turn here, so an empty batch asks the peer itself. */
        if (link->retired == link->sealed && !link->open && !pash_link_open_batch(link))
            continue;
        /* The link has gone idle, perhaps with batches that asked for no answer. */
        if (link->silence > 0)
            pash_link_demand(link, link->sealed + (link->open != NULL));
        link->silence += elapsed;
        /* Providers keep retrying a connection for which there is no descriptor. */
        if (link->silence > 10 * TICK && pash_fabric.uses_sockets && !link->acknowledged)
            pash_require_descriptors(1, "connect to a PE on another host");
        pash_links.has_failure |= !link->reported;
    }
}

static void handle(const struct pash_event *event)
{
    struct pash_buffer *buffer = (struct pash_buffer *)event->work;

    if (!event->work) {
        /* Of an injected message or a peer's RMA. The origin will miss its acknowledgement. */
        pash_debug("the provider reports: %s", pash_fabric_strerror(event->error));
    } else if (event->work->kind == PASH_WORK_RMA) {
        pash_transfer_event(event);
    } else if (event->work->kind == PASH_WORK_SEND) {
        if (event->error)
            pash_link_fail(buffer->link, event->error);
        pash_buffer_release(buffer);
    } else {
        /* No PE of this job sends what a buffer cannot hold. Other failures are the sender's. */
        if (!event->error || event->error == FI_ETRUNC)
            pash_links_receive(buffer->header, event->bytes);
        pash_buffer_release(buffer);
    }
}

static bool poll_network(void)
{
    struct pash_event events[PASH_EVENTS_AT_ONCE];

    const uint64_t began = pash_now();
    pash_links.polls++;
    watch_peers(began);
    size_t count = pash_fabric_poll(events);
    /* A software provider serves RMA in here and reports nothing; a waiter should not doze off. */
    const bool served = count == 0 && pash_now() - began > BUSY_POLL;
    /* The TCP providers accept one connection a poll, and report none of that work. */
    for (int i = 0; count == 0 && pash_links.connecting && i < POLLS_WHILE_CONNECTING; i++)
        count = pash_fabric_poll(events);
    for (size_t i = 0; i < count; i++)
        handle(&events[i]);
    bool happened = pash_links_attend() || count > 0 || served;
    if (pash_transfers_advance()) {
        pash_channels_advance();
        happened = true;
    }
    pash_buffers_post_receives();
    pash_congestion_review(pash_links.connections, began);
    state.stirred |= happened;
    return happened;
}

/* A stream fills its batches and polls by itself; only a batch that it neglects is sent. */
static void push_neglected(uint64_t now)
{
    uint64_t patience = 0;
    for (const struct pash_link *link = pash_links.gathering; link; link = link->next_gathering)
        patience += PATIENCE_PER_BATCH;
    if (now - state.last_round < patience)
        return;
    pash_links_push(pash_links.rounds++);
    state.last_round = pash_now();
}

static bool ofi_progress(bool waiting)
{
    bool happened = false;

    if (!try_lock())
        return false;
    if (state.connected) {
        if (waiting && refused) {
            push_neglected(pash_now());
        } else if (waiting) {
            pash_pace_waited(&state.pace);
            pash_links_push(UINT64_MAX);
        }
        refused = false;
        happened = poll_network();
    }
    leave();
    return happened;
}

static __attribute__((noinline)) bool post_slowly(struct pash_channel *channel, struct pash_op *op)
{
    state.cancel_state = pash_cancellation_defer();
    const struct pash_link *link = channel->lanes[op->pe].link;
    const bool timed =
        !(link && link->open) && pash_pace_starting(&state.pace, pash_links.counters.operations);
    const bool accepted = pash_channel_post(channel, op, state.pace.streaming);
    if (timed)
        pash_pace_started(&state.pace);
    refused = !accepted;
    const bool is_due = accepted && ++pash_links.counters.operations % POSTS_PER_POLL == 0;
    /* While threads stand in line to post, no other gets to poll. */
    const bool stands_in = (is_due || refused) && atomic_exchange(&state.turned_away, false);
    if (stands_in)
        push_neglected(pash_now());
    if (is_due || stands_in)
        (void)poll_network();
    leave();
    return accepted;
}

static bool ofi_post(struct pash_channel *channel, struct pash_op *op)
{
    pash_fair_lock(&state.lock);
    if ((pash_links.counters.operations + 1) % POSTS_PER_POLL == 0 ||
        !pash_channel_gather(channel, op))
        return post_slowly(channel, op);
    pash_links.counters.operations++;
    pash_fair_unlock(&state.lock);
    return true;
}

static void ofi_fence(struct pash_channel *channel)
{
    pash_fair_lock(&state.lock);
    channel->epoch++;
    pash_fair_unlock(&state.lock);
}

static void ofi_flush(struct pash_channel *channel, int pe, struct pash_completion *completion)
{
    lock();
    pash_pace_waited(&state.pace);
    pash_channel_flush(channel, pe, completion);
    leave();
}

static bool ofi_idle(void)
{
    bool idle = true;

    lock();
    for (struct pash_link *link = pash_links.all; link; link = link->next) {
        pash_link_demand(link, link->sealed); /* so that the answer soon changes */
        idle = idle && !pash_link_is_busy(link) && !link->held;
    }
    leave();
    return idle;
}

/* Such a provider may take one packet a poll, and report nothing until the last. */
static bool has_traffic(uint64_t now)
{
    if (pash_links.transferring_peers > 0 || pash_transfers_active())
        state.last_stirred = now;
    return now - state.last_stirred < STILL_BUSY;
}

static uint64_t longest_polled_sleep(uint64_t now)
{
    return now - state.last_stirred < 2 * TICK ? 2 * PASH_MILLISECOND : 5 * PASH_MILLISECOND;
}

static uint64_t choose_sleep(int *descriptor)
{
    const uint64_t now = pash_now();
    const bool posted = pash_links.counters.operations != state.pace.posted_at_look;
    const bool streaming = pash_pace_look(&state.pace, pash_links.counters.operations);

    if (state.stirred || posted)
        state.last_stirred = now;
    state.stirred = false;
    watch_peers(now);
    if (streaming)
        push_neglected(now);
    else
        pash_links_push(UINT64_MAX);
    pash_links.polls++;
    const bool applied = pash_links_attend();
    if (streaming)
        return STREAM_SLEEP;
    if (applied || !pash_fabric_may_sleep(descriptor))
        return 0;

    const uint64_t backing_off = pash_max(SHORT_SLEEP / 4, (now - state.last_stirred) / 8);
    if (*descriptor < 0)
        return has_traffic(now) ? 0 : pash_min(backing_off, longest_polled_sleep(now));
    /* Being woken for every gathered operation would cost more than the batches save. */
    if (posted || has_work_put_off())
        return pash_min(pash_max(backing_off, SHORT_SLEEP), 10 * PASH_MILLISECOND);
    state.thread_sleeps_long = true;
    /* Some hardware can miss a wake-up: see fi_cxi(7). */
    return pash_fabric.uses_sockets ? TICK : 5 * PASH_MILLISECOND;
}

static uint64_t ofi_prepare_sleep(int *descriptor)
{
    *descriptor = -1;
    if (!try_lock())
        return SHORT_SLEEP;
    state.thread_sleeps_long = false;
    const uint64_t duration = state.connected ? choose_sleep(descriptor) : SHORT_SLEEP;
    leave();
    return duration;
}

static struct pash_channel *ofi_open_channel(void)
{
    return calloc(1,
                  sizeof(struct pash_channel) + (size_t)pash_links.npes * sizeof(struct pash_lane));
}

static void ofi_close_channel(struct pash_channel *channel)
{
    /* The thread that completed its flush may still be looking at it. */
    lock();
    free(channel);
    unlock();
}

static int ofi_expose(const struct pash_window *window)
{
    lock();
    const int error = pash_windows_expose(window);
    unlock();
    return error;
}

static void ofi_withdraw(uint64_t segment, struct pash_completion *completion)
{
    lock();
    pash_windows_withdraw(segment, completion);
    unlock();
}

static bool ofi_reaches_devices(void)
{
    lock();
    const bool reaches = pash_windows_device(NULL);
    unlock();
    return reaches;
}

static void ofi_open(int pe, int npes, int local_rank)
{
    const char *problem = pash_libfabric_load();
    if (problem)
        pash_fatal("%s", problem);
    state.local_rank = local_rank;
    pash_links_create(pe, npes);
}

static void ofi_connect(const struct pash_peer_directory *directory)
{
    lock();
    pash_agreement_reach(directory, pash_links.pe, pash_links.npes, state.local_rank);
    pash_links.directory = *directory;
    state.last_tick = state.last_round = state.last_stirred = pash_now();
    state.connected = true;
    unlock();
}

static void ofi_close(void)
{
    lock();
    /* Peers may still be waiting for our last answers. */
    for (const uint64_t began = pash_now(); state.connected;) {
        pash_links_push(UINT64_MAX);
        const bool happened = poll_network();
        if ((!happened && !pash_links.attention && !pash_fabric.transmitting) ||
            pash_now() - began > CLOSE_PATIENCE)
            break;
        (void)sched_yield();
    }
    state.connected = state.thread_sleeps_long = false;
    pash_endpoint_stop();
    pash_windows_close();
    pash_links_destroy();
    unlock();
}

static void ofi_report(void)
{
    size_t peers = 0;

    lock();
    const struct pash_counters counted = pash_links.counters;
    for (const struct pash_link *link = pash_links.all; link; link = link->next)
        peers++;
    pash_note("network: provider=%s domain=%s peers=%zu operations=%" PRIu64 " batches=%" PRIu64
              " batch_bytes=%" PRIu64 " replies=%" PRIu64 " controls=%" PRIu64 " received=%" PRIu64
              " held=%" PRIu64 " refused=%" PRIu64 " writes=%" PRIu64 " reads=%" PRIu64
              " rma_bytes=%" PRIu64 " native_atomics=%" PRIu64 " key_requests=%" PRIu64,
              pash_fabric.provider, pash_fabric.domain, peers, counted.operations, counted.batches,
              counted.batch_bytes, counted.replies, counted.controls, counted.received,
              counted.held, counted.refused, counted.writes, counted.reads, counted.rma_bytes,
              counted.native_atomics, counted.grants);
    unlock();
}

const struct pash_transport pash_ofi_transport = {
    .open = ofi_open,
    .terms = pash_agreement_write_terms,
    .connect = ofi_connect,
    .close = ofi_close,
    .expose = ofi_expose,
    .withdraw = ofi_withdraw,
    .reaches_devices = ofi_reaches_devices,
    .open_channel = ofi_open_channel,
    .close_channel = ofi_close_channel,
    .post = ofi_post,
    .fence = ofi_fence,
    .flush = ofi_flush,
    .idle = ofi_idle,
    .progress = ofi_progress,
    .prepare_sleep = ofi_prepare_sleep,
    .report = ofi_report,
};
