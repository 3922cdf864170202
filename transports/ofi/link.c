#include "transports/ofi/link.h"

#include "transports/ofi/batch.h"
#include "transports/ofi/serve.h"
#include "util/clock.h"
#include "util/error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct pash_watch {
    struct pash_watch *next;
    uint64_t sequence;
    struct pash_completion *completion;
};

/* A copy of a batch. Keeping the receive buffer instead could leave none for the message that would
 * let this one proceed. Credits bound how many there are. */
struct pash_held {
    struct pash_held *next;
    size_t bytes;
    struct pash_header header; /* the records follow */
};

struct pash_links pash_links;

void pash_links_create(int pe, int npes)
{
    pash_links = (struct pash_links){.pe = pe, .npes = npes};
    pash_links.by_pe = pash_calloc((size_t)npes, sizeof(struct pash_link *));
}

void pash_links_destroy(void)
{
    while (pash_links.all) {
        struct pash_link *link = pash_links.all;
        pash_links.all = link->next;
        for (struct pash_held *held; (held = link->held); free(held))
            link->held = held->next;
        for (struct pash_watch *watch; (watch = link->watches); free(watch))
            link->watches = watch->next;
        free(link->grants.known);
        free(link);
    }
    free(pash_links.by_pe);
    pash_links = (struct pash_links){.counters = pash_links.counters};
}

struct pash_link *pash_link_to(int pe)
{
    struct pash_link *link = pash_links.by_pe[pe];
    if (link)
        return link;
    link = pash_calloc(1, sizeof *link);
    link->pe = pe;
    link->address = pash_address_resolve(&pash_links.directory, pe, &link->grants);
    link->next = pash_links.all;
    pash_links.all = pash_links.by_pe[pe] = link;
    return link;
}

static void need_attention(struct pash_link *link)
{
    if (link->needs_attention)
        return;
    link->needs_attention = true;
    link->next_attention = pash_links.attention;
    pash_links.attention = link;
}

void pash_link_fail(struct pash_link *link, int error)
{
    if (link->failure)
        return;
    link->failure = error;
    pash_links.has_failure = true;
}

static void note_connected(struct pash_link *link)
{
    pash_links.connections += !link->connected;
    link->connected = true;
}

bool pash_link_accepted(struct pash_link *link, int error)
{
    switch (error) {
    case 0:
        link->refusal = 0;
        note_connected(link);
        return true;
    case FI_EAGAIN:
        break;
    case FI_EMFILE:
    case ENFILE:
    case FI_ENOMEM:
        pash_fatal_errno("reach a PE on another host", error);
    case FI_ECONNREFUSED:
    case FI_EHOSTUNREACH:
    case FI_EHOSTDOWN:
    case FI_ENETUNREACH:
    case FI_ENETDOWN:
    case FI_ETIMEDOUT:
    case FI_ENOTCONN:
        link->refusal = error; /* nothing was sent, and the outage may be short */
        break;
    default:
        pash_link_fail(link, error);
    }
    return false;
}

/* Sending */

/* When two PEs connect to each other at once, one is turned away, and each retry of its opens
 * another socket. With hundreds of peers that would swamp the requests that are to succeed. */
static bool may_try_to_connect(struct pash_link *link)
{
    const uint64_t now = pash_now();

    pash_links.connecting = true;
    if (now < link->next_try)
        return false;
    if (!link->first_try)
        link->first_try = now;
    link->next_try = now + pash_min((now - link->first_try) / 2, PASH_SECOND);
    return true;
}

static void send_backlog(struct pash_link *link)
{
    if (link->backlog && !link->connected && !link->failure && !may_try_to_connect(link)) {
        need_attention(link);
        return;
    }
    while (link->backlog && !link->failure) {
        struct pash_buffer *buffer = link->backlog;
        const size_t bytes = (size_t)((char *)buffer->at - (char *)buffer->header);
        const bool injects = bytes <= pash_fabric.inject_size;

        buffer->header->applied = link->applied;
        const int error =
            injects ? pash_fabric_inject(link->address, buffer->header, bytes)
                    : pash_fabric_send(link->address, buffer->header, bytes,
                                       pash_buffers.registration.descriptor, &buffer->work);
        if (!pash_link_accepted(link, error)) {
            need_attention(link);
            return;
        }
        link->told = link->applied;
        link->backlog = buffer->next;
        if (injects)
            pash_buffer_release(buffer);
    }
    /* What is left would starve other peers of buffers. */
    while (link->backlog) {
        struct pash_buffer *buffer = link->backlog;
        link->backlog = buffer->next;
        pash_buffer_release(buffer);
    }
}

static void send_message(struct pash_link *link, struct pash_buffer *buffer,
                         enum pash_message_kind kind, enum pash_answer answer, uint64_t sequence)
{
    *buffer->header = (struct pash_header){
        .job_token = pash_links.directory.job_token,
        .source = (uint32_t)pash_links.pe,
        .kind = (uint16_t)kind,
        .answer = (uint8_t)answer,
        .transferring = link->told_transferring,
        .sequence = sequence,
    };
    buffer->link = link;
    buffer->next = NULL;
    *(link->backlog ? &link->backlog_tail->next : &link->backlog) = buffer;
    link->backlog_tail = buffer;
    send_backlog(link);
}

void pash_link_seal(struct pash_link *link, enum pash_answer answer)
{
    struct pash_buffer *batch = link->open;
    if (!batch)
        return;
    link->open = NULL;
    link->sealed++;
    link->told_transferring = pash_fabric.must_be_polled && link->transfers > 0;

    if (batch->landings != pash_buffer_end(batch)) {
        answer = PASH_ANSWER_REPLY;
        batch->holds++;
        batch->next_unanswered = NULL;
        *(link->unanswered ? &link->unanswered_tail->next_unanswered : &link->unanswered) = batch;
        link->unanswered_tail = batch;
    } else if (answer == PASH_ANSWER_NONE && link->asked <= link->acknowledged &&
               link->sealed - link->acknowledged >= PASH_WIRE_CREDITS / 2) {
        answer = PASH_ANSWER_SOON; /* before the credits run out */
    }
    if (answer >= PASH_ANSWER_SOON)
        link->asked = link->sealed;
    if (answer >= PASH_ANSWER_NOW) {
        link->demanded = link->sealed;
        link->owes_demand = false;
    }
    pash_links.counters.batches++;
    pash_links.counters.batch_bytes += (size_t)((char *)batch->at - (char *)batch->header);
    send_message(link, batch, PASH_MESSAGE_BATCH, answer, link->sealed);
}

/* Buffers that are in flight come back by themselves; open ones do not. */
static void free_a_buffer(void)
{
    struct pash_link *fullest = NULL;
    ptrdiff_t most = -1;
    size_t open = 0;

    for (struct pash_link *link = pash_links.gathering; link; link = link->next_gathering) {
        if (!link->open)
            continue;
        open++;
        if (link->open->at - pash_buffer_payload(link->open) > most) {
            most = link->open->at - pash_buffer_payload(link->open);
            fullest = link;
        }
    }
    if (fullest && 4 * open > 3 * pash_buffers.for_batches)
        pash_link_seal(fullest, PASH_ANSWER_SOON);
}

struct pash_buffer *pash_link_open_batch(struct pash_link *link)
{
    pash_link_seal(link, PASH_ANSWER_SOON);
    if (link->sealed - link->retired >= PASH_WIRE_CREDITS) {
        if (link->demanded <= link->retired)
            pash_link_demand(link, link->sealed);
        return NULL;
    }
    if (!pash_buffers.free[PASH_POOL_BATCH])
        free_a_buffer();
    link->open = pash_buffer_take(PASH_POOL_BATCH);
    link->opened_in_round = pash_links.rounds;
    if (link->open && !link->is_gathering) {
        link->is_gathering = true;
        link->next_gathering = pash_links.gathering;
        pash_links.gathering = link;
    }
    return link->open;
}

void pash_links_push(uint64_t before_round)
{
    for (struct pash_link **at = &pash_links.gathering; *at;) {
        struct pash_link *link = *at;
        if (link->open && link->opened_in_round >= before_round) {
            at = &link->next_gathering;
            continue;
        }
        pash_link_seal(link, PASH_ANSWER_NONE);
        link->is_gathering = false;
        *at = link->next_gathering;
    }
}

static void send_control(struct pash_link *link)
{
    /* One at a time, lest a peer that cannot be reached collect every answer buffer. */
    struct pash_buffer *buffer = link->backlog ? NULL : pash_buffer_take(PASH_POOL_ANSWER);
    if (!buffer) {
        need_attention(link);
        return;
    }
    const enum pash_answer answer = link->owes_demand ? PASH_ANSWER_NOW : PASH_ANSWER_NONE;
    link->owes_demand = false;
    pash_links.counters.controls++;
    send_message(link, buffer, PASH_MESSAGE_CONTROL, answer, link->demanded);
}

void pash_link_demand(struct pash_link *link, uint64_t sequence)
{
    if (sequence > link->sealed) {
        pash_link_seal(link, PASH_ANSWER_NOW);
    } else if (sequence > link->demanded && sequence > link->acknowledged) {
        link->asked = link->demanded = link->sealed;
        link->owes_demand = true;
        send_control(link);
    }
}

void pash_link_await(struct pash_link *link, uint64_t sequence, struct pash_completion *completion)
{
    struct pash_watch *watch = pash_calloc(1, sizeof *watch);
    *watch = (struct pash_watch){link->watches, sequence, completion};
    link->watches = watch;
    pash_completion_raise(completion);
    pash_link_demand(link, sequence);
}

void pash_link_announce_transfers(struct pash_link *link)
{
    if (!pash_fabric.must_be_polled || link->told_transferring == (link->transfers > 0))
        return;
    if (link->open || pash_link_open_batch(link))
        pash_link_seal(link, PASH_ANSWER_NONE);
    else
        need_attention(link);
}

/* Receiving */

static _Noreturn void reject(const struct pash_link *link, const char *what)
{
    pash_fatal("PE %d on %s sent %s; run with SHMEM_CHECK=1 to look for a stray address", link->pe,
               pash_links.directory.host_of(link->pe), what);
}

static void retire(struct pash_link *link)
{
    uint64_t retired = link->acknowledged;
    if (link->unanswered && link->unanswered->header->sequence <= retired)
        retired = link->unanswered->header->sequence - 1;
    if (retired == link->retired)
        return;
    link->retired = retired;
    link->advanced = true;
    for (struct pash_watch **at = &link->watches; *at;) {
        struct pash_watch *watch = *at;
        if (watch->sequence > retired) {
            at = &watch->next;
            continue;
        }
        *at = watch->next;
        pash_completion_lower(watch->completion);
        free(watch);
    }
}

static void receive_reply(struct pash_link *link, const struct pash_header *header, size_t bytes)
{
    struct pash_buffer **at = &link->unanswered;
    struct pash_buffer *previous = NULL;

    for (; *at && (*at)->header->sequence != header->sequence; at = &(*at)->next_unanswered)
        previous = *at;
    struct pash_buffer *batch = *at;
    if (!batch)
        reject(link, "a malformed reply (nothing waits for it)");
    if (!pash_batch_land(batch, (const uint64_t *)(header + 1), bytes / 8 - PASH_HEADER_WORDS))
        reject(link, "a malformed reply (it does not match the request)");
    *at = batch->next_unanswered;
    if (!*at)
        link->unanswered_tail = previous;
    pash_buffer_release(batch);
}

/* False if it must wait for a reply buffer. */
static bool apply_batch(struct pash_link *link, const struct pash_header *header, size_t bytes)
{
    struct pash_serving serving;
    struct pash_buffer *reply = NULL;

    if (header->answer == PASH_ANSWER_REPLY && !(reply = pash_buffer_take(PASH_POOL_ANSWER)))
        return false;
    serving.at = (const uint64_t *)(header + 1);
    serving.end = (const uint64_t *)header + bytes / 8;
    serving.reply = reply ? reply->at : NULL;
    serving.reply_end = reply ? pash_buffer_end(reply) : NULL;
    if (!pash_serve(&serving))
        reject(link, serving.problem);
    link->applied++;
    pash_links.transferring_peers -= link->peer_is_transferring;
    link->peer_is_transferring = header->transferring;
    pash_links.transferring_peers += link->peer_is_transferring;
    if (reply) {
        reply->at = serving.reply;
        pash_links.counters.replies++;
        send_message(link, reply, PASH_MESSAGE_REPLY, PASH_ANSWER_NONE, header->sequence);
    }
    return true;
}

static void receive_batch(struct pash_link *link, const struct pash_header *header, size_t bytes)
{
    struct pash_held **at = &link->held;

    while (*at && (*at)->header.sequence < header->sequence)
        at = &(*at)->next;
    if (header->sequence - link->applied - 1 >= PASH_WIRE_CREDITS ||
        (*at && (*at)->header.sequence == header->sequence))
        reject(link, "a malformed batch (it is out of sequence)");
    if (header->sequence == link->applied + 1 && apply_batch(link, header, bytes))
        return;

    struct pash_held *held = pash_calloc(1, offsetof(struct pash_held, header) + bytes);
    memcpy((char *)held + offsetof(struct pash_held, header), header, bytes);
    held->bytes = bytes;
    held->next = *at;
    *at = held;
    pash_links.counters.held++;
    need_attention(link);
}

static void note_request(struct pash_link *link, const struct pash_header *header)
{
    if (link->wanted <= link->told)
        link->wanted_in_poll = pash_links.polls;
    if (header->sequence > link->wanted)
        link->wanted = header->sequence;
    if (header->answer == PASH_ANSWER_NOW && header->sequence > link->wanted_now)
        link->wanted_now = header->sequence;
    need_attention(link);
}

void pash_links_receive(const struct pash_header *header, size_t bytes)
{
    if (bytes < sizeof *header || header->job_token != pash_links.directory.job_token) {
        if (pash_links.counters.refused++ == 0)
            pash_warn("refused a message from another job; any more are dropped silently");
        return;
    }
    if (header->source >= (uint32_t)pash_links.npes)
        pash_fatal("received a malformed message, from PE %u of %d", header->source,
                   pash_links.npes);
    struct pash_link *link = pash_link_to((int)header->source);
    if (bytes % 8 || header->kind > PASH_MESSAGE_CONTROL || header->answer > PASH_ANSWER_REPLY ||
        header->applied > link->sealed)
        reject(link, "a malformed message (a bad header)");

    note_connected(link);
    pash_links.counters.received++;
    if (header->applied > link->acknowledged)
        link->acknowledged = header->applied;
    if (header->answer == PASH_ANSWER_SOON || header->answer == PASH_ANSWER_NOW)
        note_request(link, header);
    if (header->kind == PASH_MESSAGE_BATCH)
        receive_batch(link, header, bytes);
    else if (header->kind == PASH_MESSAGE_REPLY)
        receive_reply(link, header, bytes);
    retire(link);
}

static bool apply_held(struct pash_link *link)
{
    const uint64_t before = link->applied;
    struct pash_held *held;

    while ((held = link->held) && held->header.sequence == link->applied + 1 &&
           apply_batch(link, &held->header, held->bytes)) {
        link->held = held->next;
        free(held);
    }
    return link->applied != before;
}

/* An unhurried request waits one poll: the program may be about to answer with data. */
static bool owes_acknowledgement(const struct pash_link *link)
{
    return link->told < link->applied && link->told < link->wanted &&
           (link->told < link->wanted_now || link->wanted_in_poll != pash_links.polls);
}

bool pash_links_attend(void)
{
    struct pash_link *next = pash_links.attention;
    bool applied = false;

    pash_links.attention = NULL;
    pash_links.connecting = false;
    for (struct pash_link *link = next; link; link = next) {
        next = link->next_attention;
        link->needs_attention = false;
        applied |= apply_held(link);
        if (link->failure)
            continue;
        send_backlog(link);
        pash_link_announce_transfers(link);
        if (link->owes_demand || owes_acknowledgement(link))
            send_control(link);
        if (link->held || link->told < link->wanted)
            need_attention(link);
    }
    return applied;
}
