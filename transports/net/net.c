#include "transports/net/net.h"

#include "transports/net/buffers.h"
#include "transports/net/channel.h"
#include "transports/net/peer.h"
#include "transports/net/stage.h"
#include "transports/net/startup.h"
#include "transports/net/transfer.h"
#include "transports/net/windows.h"
#include "util/cancellation.h"
#include "util/clock.h"
#include "util/error.h"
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
/* How long a stream may neglect a batch, for each that is open: ten times the cost of a send. */
#define PATIENCE_PER_BATCH (50 * PASH_MICROSECOND)
/* Where nothing wakes the thread, it polls until traffic has paused for this long, and then ever
 * less often. */
#define STILL_BUSY (100 * PASH_MICROSECOND)
#define LEAST_POLLING (6 * PASH_MICROSECOND)
#define CLOSE_PATIENCE PASH_SECOND

enum {
    POSTS_PER_POLL = 512, /* a program that only posts must still serve its peers */
    POLLS_WHILE_CONNECTING = 32,
};

/* Which refused this thread's last post, so that its next poll only waits for room. Sending every
 * open batch then would leave the stream with small ones, each using up more of that room. */
static PASH_THREAD_LOCAL const struct pash_net *refused_by;

/* Back ends have cancellation points. Gathering calls none, so it takes the lock alone. */
static void lock(struct pash_net *net)
{
    const int cancel_state = pash_cancellation_defer();
    pash_fair_lock(&net->lock);
    net->cancel_state = cancel_state;
}

/* Whoever has the lock instead sends the batches that the caller may be waiting for. */
static bool try_lock(struct pash_net *net)
{
    if (pash_fair_try_lock(&net->lock)) {
        net->cancel_state = pash_cancellation_defer();
        return true;
    }
    if (!atomic_load_explicit(&net->missed_poll, memory_order_relaxed))
        atomic_store_explicit(&net->missed_poll, true, memory_order_relaxed);
    return false;
}

static void unlock(struct pash_net *net)
{
    const int cancel_state = net->cancel_state;
    pash_fair_unlock(&net->lock);
    pash_cancellation_restore(&cancel_state);
}

static bool has_work_put_off(const struct pash_net *net)
{
    if (net->attention || net->transfers.active || net->staging ||
        net->buffers.free[PASH_NET_POOL_RECEIVE])
        return true;
    for (const struct pash_net_peer *peer = net->gathering; peer; peer = peer->next_gathering)
        if (peer->open)
            return true;
    return false;
}

/* After an outage, TCP is silent until its next try. */
static bool is_silent_for_too_long(const struct pash_net_peer *peer)
{
    const double pause = peer->acknowledged ? peer->net->fabric->pause_connected
                                            : peer->net->fabric->pause_unconnected;
    return pash_settings.peer_timeout > 0 &&
           (double)peer->silence >= (pash_settings.peer_timeout + pause) * (double)PASH_SECOND;
}

/* Core is told without the lock, since it may call back. Peers live until close. */
static void report_losses(struct pash_net *net)
{
    for (struct pash_net_peer *peer = net->peers; peer; peer = peer->next) {
        const bool silent = !peer->failure;
        if (peer->reported || (silent && !is_silent_for_too_long(peer)))
            continue;
        const int error = silent ? peer->refusal : peer->failure;
        peer->reported = true;
        unlock(net);
        net->directory.peer_lost(peer->pe, silent, error ? net->ops->strerror(error) : "no answer");
        lock(net);
        if (!net->connected)
            return;
    }
}

/* Unlocks after anything that may have put work off, or lost a peer. */
static void leave(struct pash_net *net)
{
    if (PASH_UNLIKELY(net->has_failure)) {
        net->has_failure = false;
        report_losses(net);
    }
    if (net->thread_sleeps_long && has_work_put_off(net)) {
        net->thread_sleeps_long = false;
        net->ops->wake(net->fabric);
    }
    unlock(net);
}

static void watch_peers(struct pash_net *net, uint64_t now)
{
    if (now - net->last_tick < TICK)
        return;
    /* Time for which this process was stopped is not the peers' silence. */
    const uint64_t elapsed = pash_min(now - net->last_tick, 5 * TICK);
    net->last_tick = now;
    for (struct pash_net_peer *peer = net->peers; peer; peer = peer->next) {
        if (peer->advanced || !pash_net_peer_is_busy(peer)) {
            peer->advanced = false;
            peer->silence = 0;
            peer->reported = peer->reported && peer->failure;
            continue;
        }
        /* A transfer may only be waiting its turn here, so an empty batch asks the peer itself. */
        if (peer->silence > 0 && peer->retired == peer->sealed && !peer->open &&
            !pash_net_peer_open_batch(peer))
            continue;
        /* Nothing new was sent, and what was may be batches that asked for no answer. */
        if (peer->silence > 0)
            pash_net_peer_demand(peer, peer->sealed + (peer->open != NULL));
        peer->silence += elapsed;
        /* Providers keep retrying a connection for which there is no descriptor. */
        if (peer->silence > 10 * TICK && net->fabric->uses_sockets && !peer->acknowledged)
            pash_fabric_require_descriptors(1, "connect to a PE on another host");
        net->has_failure |= !peer->reported;
    }
}

static void handle(struct pash_net *net, const struct pash_fabric_event *event)
{
    struct pash_net_buffer *buffer = (struct pash_net_buffer *)event->work;

    net->transmitting -= event->work && event->work->kind != PASH_FABRIC_WORK_RECEIVE;
    if (!event->work) {
        /* Of an injected message or a peer's RMA. The origin will miss its acknowledgement. */
        pash_debug("the provider reports: %s", net->ops->strerror(event->error));
    } else if (event->work->kind == PASH_FABRIC_WORK_RMA) {
        pash_net_transfer_event(net, event);
    } else if (event->work->kind == PASH_FABRIC_WORK_SEND) {
        if (event->error)
            pash_net_peer_fail(buffer->peer, event->error);
        pash_net_buffer_release(net, buffer);
    } else {
        /* A failure is for the sender to notice. */
        if (!event->error)
            pash_net_peers_receive(net, buffer->header, event->bytes);
        pash_net_buffer_release(net, buffer);
    }
}

static bool poll_network(struct pash_net *net)
{
    struct pash_fabric_event events[PASH_FABRIC_EVENTS_AT_ONCE];

    const uint64_t began = pash_now();
    net->polls++;
    watch_peers(net, began);
    size_t count = net->ops->poll(net->fabric, events);
    const bool served = count == 0 && !net->fabric->rma_is_passive &&
                        pash_net_has_served(&net->serving, began, pash_now());
    /* psm3 looks at its sockets in only one poll of 20, and the others take no time. */
    while (count == 0 && net->fabric->must_be_polled && pash_now() - began < LEAST_POLLING)
        count = net->ops->poll(net->fabric, events);
    /* The TCP providers accept one connection a poll, and report none of that work. */
    for (int i = 0; count == 0 && net->connecting && i < POLLS_WHILE_CONNECTING; i++)
        count = net->ops->poll(net->fabric, events);
    for (size_t i = 0; i < count; i++)
        handle(net, &events[i]);
    bool happened = pash_net_peers_attend(net) || count > 0 || served;
    const bool has_drained = net->staging && pash_net_stages_advance(net, began);
    if (pash_net_transfers_advance(net) || has_drained) {
        pash_net_channels_advance(net);
        happened = true;
    }
    pash_net_buffers_post_receives(net);
    net->was_active |= happened;
    return happened;
}

/* A stream fills its batches and polls by itself; only a batch that it neglects is sent. */
static void push_neglected(struct pash_net *net, uint64_t now)
{
    uint64_t patience = 0;
    for (const struct pash_net_peer *peer = net->gathering; peer; peer = peer->next_gathering)
        patience += PATIENCE_PER_BATCH;
    if (now - net->last_round < patience * pash_max(net->directory.pes_per_core, 1))
        return;
    pash_net_peers_push(net, net->rounds++);
    net->last_round = pash_now();
}

bool pash_net_progress(struct pash_net *net, bool waiting)
{
    bool happened = false;

    if (!try_lock(net))
        return false;
    if (net->connected) {
        if (waiting && refused_by == net) {
            push_neglected(net, pash_now());
        } else if (waiting) {
            pash_net_stages_finish_own(net);
            pash_net_pace_waited(&net->pace, net->counters.operations);
            pash_net_peers_push(net, UINT64_MAX);
        }
        refused_by = refused_by == net ? NULL : refused_by;
        happened = poll_network(net);
    }
    leave(net);
    return happened;
}

static bool post_at_pace(struct pash_channel *channel, struct pash_op *op)
{
    struct pash_net *net = channel->net;
    const bool timed = !pash_net_channel_has_open(channel, op->pe) &&
                       pash_net_pace_starting(&net->pace, net->counters.operations);
    const bool accepted = pash_net_channel_post(channel, op, net->pace.streaming);
    if (timed)
        pash_net_pace_started(&net->pace);
    return accepted;
}

static bool post_behind_stage(struct pash_channel *channel, struct pash_op *op)
{
    if (!pash_net_stage_drain(channel) ||
        !(pash_net_channel_gather(channel, op) || post_at_pace(channel, op)))
        return false;
    pash_net_stage_note(channel, pash_net_channel_has_open(channel, op->pe));
    return true;
}

static __attribute__((noinline)) bool post_slowly(struct pash_channel *channel, struct pash_op *op)
{
    struct pash_net *net = channel->net;
    const uint64_t polls_due = net->counters.operations / POSTS_PER_POLL;

    net->cancel_state = pash_cancellation_defer();
    const bool accepted =
        channel->is_private ? post_behind_stage(channel, op) : post_at_pace(channel, op);
    refused_by = accepted ? NULL : net;
    net->counters.operations += accepted;
    net->counters.retries += !accepted;
    const bool is_due = net->counters.operations / POSTS_PER_POLL != polls_due;
    /* While threads stand in line to post, no other gets to poll. */
    const bool stands_in = (is_due || !accepted) && atomic_exchange(&net->missed_poll, false);
    if (stands_in)
        push_neglected(net, pash_now());
    if (is_due || stands_in)
        (void)poll_network(net);
    leave(net);
    return accepted;
}

bool pash_net_post(struct pash_channel *channel, struct pash_op *op)
{
    struct pash_net *net = channel->net;

    if (channel->is_private && pash_net_stage_add(&channel->stage, op))
        return true;
    pash_fair_lock(&net->lock);
    net->counters.locks++;
    if (channel->is_private || (net->counters.operations + 1) % POSTS_PER_POLL == 0 ||
        !pash_net_channel_gather(channel, op))
        return post_slowly(channel, op);
    net->counters.operations++;
    pash_fair_unlock(&net->lock);
    return true;
}

void pash_net_fence(struct pash_channel *channel)
{
    if (channel->is_private) {
        atomic_store_explicit(&channel->stage.owes_fence, true, memory_order_relaxed);
        return;
    }
    pash_fair_lock(&channel->net->lock);
    channel->fences++;
    pash_fair_unlock(&channel->net->lock);
}

void pash_net_flush(struct pash_channel *channel, int pe, struct pash_completion *completion)
{
    struct pash_net *net = channel->net;
    lock(net);
    pash_net_stage_finish(channel);
    pash_net_pace_waited(&net->pace, net->counters.operations);
    pash_net_channel_flush(channel, pe, completion);
    leave(net);
}

bool pash_net_idle(struct pash_net *net)
{
    lock(net);
    bool idle = !net->staging;
    for (struct pash_net_peer *peer = net->peers; peer; peer = peer->next) {
        pash_net_peer_demand(peer, peer->sealed); /* so that the answer soon changes */
        idle = idle && !pash_net_peer_is_busy(peer) && !peer->held;
    }
    leave(net);
    return idle;
}

/* Such a provider may take one packet a poll, and report nothing until the last. */
static bool has_traffic(struct pash_net *net, uint64_t now)
{
    if (net->transferring_peers > 0 || net->transfers.active)
        net->last_active = now;
    return now - net->last_active < STILL_BUSY;
}

static uint64_t longest_polled_sleep(const struct pash_net *net, uint64_t now)
{
    return now - net->last_active < 2 * TICK ? 2 * PASH_MILLISECOND : 5 * PASH_MILLISECOND;
}

static uint64_t choose_sleep(struct pash_net *net, int *descriptor)
{
    const uint64_t now = pash_now();
    const bool posted = net->counters.operations != net->pace.posted_at_look;
    const bool is_starved = pash_net_pace_is_starved(&net->pace, now, net->directory.pes_per_core);
    const bool streaming = !is_starved && pash_net_pace_look(&net->pace, net->counters.operations);

    if (net->was_active || posted)
        net->last_active = now;
    net->was_active = false;
    watch_peers(net, now);
    if (streaming)
        push_neglected(net, now);
    else if (!is_starved)
        pash_net_peers_push(net, UINT64_MAX);
    net->polls++;
    const bool applied = pash_net_peers_attend(net);
    if (streaming)
        return STREAM_SLEEP;
    if (applied || !net->ops->arm(net->fabric, descriptor))
        return 0;

    const uint64_t backing_off = pash_max(SHORT_SLEEP / 4, (now - net->last_active) / 8);
    if (*descriptor < 0)
        return has_traffic(net, now) ? 0 : pash_min(backing_off, longest_polled_sleep(net, now));
    /* Being woken for every gathered operation would cost more than the batches save. */
    if (posted || has_work_put_off(net))
        return pash_min(pash_max(backing_off, SHORT_SLEEP), 10 * PASH_MILLISECOND);
    net->thread_sleeps_long = true;
    /* Some cards, such as Slingshot's, can miss a wake-up. */
    return net->fabric->uses_sockets ? TICK : 5 * PASH_MILLISECOND;
}

uint64_t pash_net_prepare_sleep(struct pash_net *net, int *descriptor)
{
    *descriptor = -1;
    if (!try_lock(net))
        return SHORT_SLEEP;
    net->thread_sleeps_long = false;
    const uint64_t duration = net->connected ? choose_sleep(net, descriptor) : SHORT_SLEEP;
    leave(net);
    return duration;
}

struct pash_channel *pash_net_open_channel(struct pash_net *net, bool is_private)
{
    struct pash_channel *channel = aligned_alloc(_Alignof(struct pash_channel), sizeof *channel);
    /* Its pages stay untouched for the peers that it never uses. */
    struct pash_net_pair *pairs = calloc((size_t)net->npes, sizeof *pairs);
    const struct pash_layout *layout = &net->directory.layout;
    struct pash_net_pair *hosts =
        layout->seats ? calloc((size_t)layout->hosts, sizeof *hosts) : NULL;

    if (!channel || !pairs || (layout->seats && !hosts)) {
        free(hosts);
        free(channel);
        free(pairs);
        return NULL;
    }
    *channel =
        (struct pash_channel){.net = net, .is_private = is_private, .pairs = pairs, .hosts = hosts};
    return channel;
}

void pash_net_close_channel(struct pash_channel *channel)
{
    /* The thread that completed its flush may still be looking at it. */
    struct pash_net *net = channel->net;
    lock(net);
    free(channel->hosts);
    free(channel->pairs);
    free(channel);
    unlock(net);
}

int pash_net_expose(struct pash_net *net, const struct pash_window *window)
{
    lock(net);
    const int error = pash_net_windows_expose(net, window);
    unlock(net);
    return error;
}

void pash_net_withdraw(struct pash_net *net, uint64_t segment, struct pash_completion *completion)
{
    lock(net);
    pash_net_windows_withdraw(net, segment, completion);
    unlock(net);
}

bool pash_net_reaches_devices(struct pash_net *net)
{
    lock(net);
    const bool reaches = pash_net_windows_device(net, NULL);
    unlock(net);
    return reaches;
}

void pash_net_open(struct pash_net *net, const struct pash_fabric_ops *ops,
                   struct pash_fabric *fabric, int pe, int npes, int local_rank)
{
    *net = (struct pash_net){
        .ops = ops, .fabric = fabric, .pe = pe, .npes = npes, .local_rank = local_rank};
    net->peer_of = pash_calloc((size_t)npes, sizeof(struct pash_net_peer *));
}

void pash_net_connect(struct pash_net *net, const struct pash_peer_directory *directory)
{
    lock(net);
    net->directory = *directory;
    pash_net_windows_map_host(net);
    pash_net_agree(net);
    net->last_tick = net->last_round = net->last_active = pash_now();
    net->connected = true;
    unlock(net);
}

void pash_net_close(struct pash_net *net)
{
    lock(net);
    /* Peers may still be waiting for our last answers. */
    for (const uint64_t began = pash_now(); net->connected;) {
        pash_net_peers_push(net, UINT64_MAX);
        const bool happened = poll_network(net);
        if ((!happened && !net->attention && !net->transmitting) ||
            pash_now() - began > CLOSE_PATIENCE)
            break;
        (void)sched_yield();
    }
    net->connected = net->thread_sleeps_long = false;
    pash_net_stop(net);
    free(net->windows.views);
    free(net->peer_of);
    unlock(net);
}

void pash_net_report(struct pash_net *net)
{
    size_t peers = 0;

    lock(net);
    const struct pash_net_counters counted = net->counters;
    for (const struct pash_net_peer *peer = net->peers; peer; peer = peer->next)
        peers++;
    pash_note("network: provider=%s domain=%s peers=%zu operations=%" PRIu64 " batches=%" PRIu64
              " batch_bytes=%" PRIu64 " replies=%" PRIu64 " controls=%" PRIu64 " received=%" PRIu64
              " held=%" PRIu64 " refused=%" PRIu64 " writes=%" PRIu64 " reads=%" PRIu64
              " rma_bytes=%" PRIu64 " native_atomics=%" PRIu64 " key_requests=%" PRIu64
              " locks=%" PRIu64 " retries=%" PRIu64,
              net->fabric->provider, net->fabric->domain, peers, counted.operations,
              counted.batches, counted.batch_bytes, counted.replies, counted.controls,
              counted.received, counted.held, counted.refused, counted.writes, counted.reads,
              counted.rma_bytes, counted.native_atomics, counted.grants, counted.locks,
              counted.retries);
    unlock(net);
}
