/* Message buffers, in one mapping of at most SHMEM_OFI_BATCH_MEMORY whose pages are touched only as
 * they are needed. */
#ifndef PASH_TRANSPORTS_OFI_BUFFERS_H
#define PASH_TRANSPORTS_OFI_BUFFERS_H

#include "transports/ofi/fabric.h"
#include "transports/ofi/wire.h"

/* Answers have buffers of their own, so that PEs whose batches fill the rest still answer. */
enum pash_pool { PASH_POOL_RECEIVE, PASH_POOL_ANSWER, PASH_POOL_BATCH, PASH_POOLS };

/* Where one record's part of a reply goes. A batch keeps these at its far end, growing down. */
struct pash_landing {
    void *local;
    struct pash_completion *completion;
    size_t stride;
    uint16_t bytes;
    uint16_t blocks;
    uint8_t flags; /* PASH_OP_FALLIBLE, PASH_OP_LOCAL_DEVICE */
};

struct pash_buffer {
    struct pash_work work;
    uint64_t *at;                  /* the end of the message so far */
    struct pash_landing *landings; /* the latest */
    size_t reply_room;             /* in words */
    struct pash_header *header;    /* the start of the buffer */
    struct pash_link *link;
    struct pash_buffer *next; /* in its pool, or in a link's backlog */
    struct pash_buffer *next_unanswered;
    enum pash_pool pool;
    unsigned holds; /* by the send, and by the reply to come */
};

struct pash_buffers {
    size_t size;        /* of each; the same on every PE */
    size_t for_batches; /* how many */
    struct pash_registration registration;
    struct pash_buffer *free[PASH_POOLS];
};

extern PASH_HIDDEN struct pash_buffers pash_buffers;

/* Within `cap` bytes. Returns 0, or the errno with which they could not be registered. */
int pash_buffers_open(int npes, size_t cap);
void pash_buffers_close(void);

/* An empty message with one hold, or NULL. */
struct pash_buffer *pash_buffer_take(enum pash_pool pool);
void pash_buffer_release(struct pash_buffer *buffer);
/* Hands the free receive buffers to the provider. */
void pash_buffers_post_receives(void);

static inline uint64_t *pash_buffer_payload(const struct pash_buffer *buffer)
{
    return (uint64_t *)(buffer->header + 1);
}

static inline void *pash_buffer_end(const struct pash_buffer *buffer)
{
    return (char *)buffer->header + pash_buffers.size;
}

#endif
