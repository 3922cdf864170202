/* A collective in progress, and what its algorithm is written with.
 *
 * An algorithm is a step function: it does what it can without waiting, and returns whether it has
 * finished. Between PASH_BEGIN and PASH_END it reads like blocking code, for PASH_AWAIT returns
 * until its condition holds and the next call resumes there. Whatever must survive an await lives
 * in a frame or is recomputed above PASH_BEGIN. One step function may await another that uses a
 * different frame. */
#ifndef PASH_COLL_TASK_H
#define PASH_COLL_TASK_H

#include "coll/call.h"
#include "coll/group.h"
#include "core/ops/context.h"

struct pash_frame {
    int resume;
    int index;
    size_t at;
};

#define PASH_BEGIN(frame)                          \
    struct pash_frame *const pash_frame = (frame); \
    switch (pash_frame->resume) {                  \
    case 0:

#define PASH_AWAIT(condition)              \
    do {                                   \
        __attribute__((fallthrough));      \
    case __LINE__:                         \
        if (!(condition)) {                \
            pash_frame->resume = __LINE__; \
            return false;                  \
        }                                  \
    } while (0)

#define PASH_END            \
    }                       \
    pash_frame->resume = 0; \
    return true

/* What is left of an exchange: see exchange.h. */
struct pash_exchange {
    int target; /* ranks */
    int origin;
    const char *out;
    size_t out_left;
    char *in;
    size_t in_left;
    bool awaits_taker;
    uint64_t parcel; /* of the piece on offer, or 0 */
};

struct pash_task;
typedef bool pash_step(struct pash_task *task);

struct pash_task {
    struct pash_group *group;
    const struct pash_collective *call;
    pash_step *step;
    size_t bytes; /* the call's count times its size */

    struct pash_frame outer;
    struct pash_frame inner;
    struct pash_frame innermost;
    struct pash_frame meeting;

    struct pash_completion transfers;
    void *workspace;
    size_t *offsets; /* by rank: of a collect's blocks, and the total; or of an alltoall's boards */
    struct pash_buffer dest; /* a collect's, once its length is known */
    bool signalled;
    int exchanges; /* so far in this series */

    /* For the waiter: what the last step stopped at, and a count that grows with any progress. */
    int peer;
    const volatile void *word;
    unsigned events;

    /* Not initialised. */
    struct pash_exchange exchange;
    char *rotated;                              /* the blocks that leaders are sharing */
    void *guard;                                /* for pash_task_hook */
    const void *partial;                        /* the result so far of a meeting */
    _Alignas(16) char value[PASH_MOST_PAYLOAD]; /* a meeting's result */
    _Alignas(16) char offer[PASH_MOST_PAYLOAD]; /* room to prepare a contribution */
};

/* For SHMEM_STATS. */
enum pash_traffic { PASH_TRAFFIC_SYNC, PASH_TRAFFIC_DATA, PASH_TRAFFIC_KINDS };
void pash_count_message(enum pash_traffic traffic, int pe, size_t bytes);
void pash_traffic_report(void);

/* If set, it sees each task as it starts, and may wrap its step. Set only during start-up. */
extern PASH_HIDDEN void (*pash_task_hook)(struct pash_task *task);

/* `call` must outlive the task. */
void pash_task_start(struct pash_task *task, struct pash_group *group,
                     const struct pash_collective *call, pash_step *step);
/* Returns whether it has finished, after which it is not called again. */
bool pash_task_advance(struct pash_task *task);
/* Advances it to its end. */
void pash_task_wait(struct pash_task *task);

/* Private memory until the task ends; the first call fixes its size. */
char *pash_workspace(struct pash_task *task, size_t bytes);

/* The library memory at an offset. */
struct pash_buffer pash_library_buffer(uint64_t offset);

/* A member's copy of a buffer from `offset` on, or NULL if it takes a put or get. */
char *pash_task_view(const struct pash_task *task, int rank, const struct pash_buffer *buffer,
                     size_t offset);

/* These start a copy; pash_transferred tells when all have arrived. */
void pash_task_get(struct pash_task *task, int rank, void *dest, const struct pash_buffer *source,
                   size_t offset, size_t bytes);
void pash_task_put(struct pash_task *task, int rank, const struct pash_buffer *dest, size_t offset,
                   const void *source, size_t bytes);
/* Posts an operation to a member, counted among the transfers unless it has a completion. */
void pash_task_post(struct pash_task *task, int rank, struct pash_op *op);
bool pash_transferred(struct pash_task *task);

/* Adds to a member's signal word, which is zero as a task starts. The member must await all that
 * it is sent. */
void pash_signal(struct pash_task *task, int rank, uint64_t amount);
/* Puts data, then signals unless `amount` is 0. pash_transferred tells only that the source is
 * free; a fence of pash_contexts.of_library puts a later signal behind the data. */
void pash_send(struct pash_task *task, int rank, const struct pash_buffer *dest, size_t offset,
               const void *source, size_t bytes, uint64_t amount);
/* This member's signal word; `rank` is who it is waiting for, or -1. */
uint64_t pash_signals(struct pash_task *task, int rank);
bool pash_signalled(struct pash_task *task, int rank, uint64_t bit);
/* Also clears the bit, so that it can be sent again. */
bool pash_signal_take(struct pash_task *task, int rank, uint64_t bit);

/* Signal bits for rounds in which the receiver first says that its dest is free. */
static inline uint64_t pash_ready_bit(int round)
{
    return UINT64_C(1) << 2 * round;
}

static inline uint64_t pash_data_bit(int round)
{
    return UINT64_C(2) << 2 * round;
}

/* Where part `index` starts, when `count` is cut as evenly as can be. */
static inline size_t pash_cut(size_t count, size_t parts, size_t index)
{
    return count / parts * index + pash_min(index, count % parts);
}

#endif
