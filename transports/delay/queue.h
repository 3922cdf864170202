/* One channel's held operations, and the choice of which go next. It knows no clock and no lock. */
#ifndef PASH_TRANSPORTS_DELAY_QUEUE_H
#define PASH_TRANSPORTS_DELAY_QUEUE_H

#include "transports/operation.h"

enum { PASH_DELAY_MOST_HELD = 256 };

struct pash_held {
    struct pash_op op;
    uint64_t number;                 /* counts the channel's operations */
    uint64_t epoch;                  /* counts its fences */
    uint64_t lot;                    /* drawn from the seed */
    struct pash_completion *awaited; /* raised until the operation is released */
    struct pash_completion sent;     /* of a put whose source was copied to `data` */
    struct pash_held *next_sent;
    char data[];
};

struct pash_delay_queue {
    uint64_t random_state;
    uint64_t posted;
    uint64_t epoch;
    size_t count;
    struct pash_held *held[PASH_DELAY_MOST_HELD]; /* oldest first */
};

/* The queue is not full. */
void pash_delay_queue_add(struct pash_delay_queue *queue, struct pash_held *held);
void pash_delay_queue_remove(struct pash_delay_queue *queue, const struct pash_held *held);

/* Fills `wave` with operations that may go now, in order, and returns their number: at least one
 * unless the queue is empty. Of those that no rule holds back, the newest always goes, the oldest
 * goes only if it is alone, and the seed decides the rest. */
size_t pash_delay_queue_choose(const struct pash_delay_queue *queue, struct pash_held **wave);

/* Whether it holds an operation to `pe` (negative: any) numbered below `before`. */
bool pash_delay_queue_holds(const struct pash_delay_queue *queue, int pe, uint64_t before);

#endif
