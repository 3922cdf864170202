/* The ordered, acknowledged stream of batches between this PE and one peer. A link is made when the
 * peer is first used. */
#ifndef PASH_TRANSPORTS_OFI_LINK_H
#define PASH_TRANSPORTS_OFI_LINK_H

#include "transports/ofi/address.h"
#include "transports/ofi/buffers.h"

struct pash_link {
    /* Outgoing batches, by sequence number: retired <= acknowledged <= sealed. */
    struct pash_buffer *open; /* gathering; it will be number sealed + 1 */
    uint64_t sealed;
    uint64_t acknowledged;
    uint64_t retired;  /* acknowledged, and what it fetched is in place */
    uint64_t asked;    /* the last for which any answer was requested */
    uint64_t demanded; /* the last for which a prompt one was */
    uint64_t opened_in_round;
    struct pash_buffer *backlog, *backlog_tail; /* not yet taken by the provider */
    struct pash_buffer *unanswered, *unanswered_tail;
    struct pash_watch *watches;

    /* Incoming batches. */
    uint64_t applied;
    uint64_t told;       /* the last acknowledgement sent */
    uint64_t wanted;     /* the peer wants to hear of the batches up to this one */
    uint64_t wanted_now; /* and promptly of these */
    uint64_t wanted_in_poll;
    struct pash_held *held; /* that came early, or wait for a reply buffer */

    int pe;
    fi_addr_t address;
    struct pash_grants grants;
    unsigned transfers;
    uint64_t silence; /* for how long it has owed us something and not advanced */
    int refusal;      /* why the provider last turned down a message, other than a full queue */
    int failure;      /* why the connection broke */
    /* Mere messages from it do not count: after a reconnection, ours may have a gap. */
    bool advanced;
    bool connected; /* something has passed, in either direction */
    uint64_t first_try, next_try;
    bool reported;
    bool owes_demand;
    bool told_transferring, peer_is_transferring;
    bool is_gathering, needs_attention; /* whether it is on these lists */
    struct pash_link *next_gathering, *next_attention, *next;
};

struct pash_counters {
    uint64_t operations, batches, batch_bytes, replies, controls, received, held, refused;
    uint64_t writes, reads, rma_bytes, native_atomics, grants;
};

struct pash_links {
    struct pash_link **by_pe;
    struct pash_link *all;
    struct pash_link *gathering; /* those with an open batch, and some that had one */
    struct pash_link *attention; /* those with something to send or apply */
    struct pash_peer_directory directory;
    int pe;
    int npes;
    unsigned connections;
    unsigned transferring_peers;
    uint64_t polls;
    uint64_t rounds;  /* of the progress thread */
    bool connecting;  /* a link has messages that wait for its connection */
    bool has_failure; /* that is still to be reported */
    struct pash_counters counters;
};

extern PASH_HIDDEN struct pash_links pash_links;

void pash_links_create(int pe, int npes);
void pash_links_destroy(void);
struct pash_link *pash_link_to(int pe);

/* Seals any open batch and opens another. NULL when out of credit or buffers. */
struct pash_buffer *pash_link_open_batch(struct pash_link *link);
/* Sends the open batch, if there is one, asking for at least that answer. */
void pash_link_seal(struct pash_link *link, enum pash_answer answer);
/* Seals the batches that were opened before a round; UINT64_MAX for all. */
void pash_links_push(uint64_t before_round);

/* Gets the batches up to `sequence`, which may be the open one, sent and promptly acknowledged. */
void pash_link_demand(struct pash_link *link, uint64_t sequence);
/* Demands them, and keeps the completion pending until they have retired. */
void pash_link_await(struct pash_link *link, uint64_t sequence, struct pash_completion *completion);

/* After `transfers` changes. A peer that must poll for them to advance is told when the first
 * starts and the last ends. */
void pash_link_announce_transfers(struct pash_link *link);

/* Handles a message from the network, which may be anything. */
void pash_links_receive(const struct pash_header *header, size_t bytes);
/* Sends and applies whatever had to wait. Returns whether it applied anything. */
bool pash_links_attend(void);

/* Takes note of what the provider said to a new operation; false if that must be tried again. */
bool pash_link_accepted(struct pash_link *link, int error);
void pash_link_fail(struct pash_link *link, int error);

static inline bool pash_link_is_busy(const struct pash_link *link)
{
    return link->open || link->backlog || link->retired < link->sealed || link->transfers;
}

#endif
