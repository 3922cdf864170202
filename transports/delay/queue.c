#include "transports/delay/queue.h"

#include "util/hash.h"

#include <stdlib.h>
#include <string.h>

void pash_delay_queue_add(struct pash_delay_queue *queue, struct pash_held *held)
{
    held->number = queue->posted++;
    held->epoch = queue->epoch;
    held->lot = pash_random(&queue->random_state);
    queue->held[queue->count++] = held;
}

void pash_delay_queue_remove(struct pash_delay_queue *queue, const struct pash_held *held)
{
    size_t at = 0;
    while (queue->held[at] != held)
        at++;
    queue->count--;
    memmove(&queue->held[at], &queue->held[at + 1],
            (queue->count - at) * sizeof(struct pash_held *));
}

static bool must_follow(const struct pash_held *later, const struct pash_held *earlier)
{
    /* A fence orders only what goes to one PE, and no get. */
    if (later->op.pe != earlier->op.pe || later->op.kind == PASH_OP_GET ||
        earlier->op.kind == PASH_OP_GET)
        return false;
    if (later->epoch != earlier->epoch)
        return true;
    const bool fetches = later->op.kind == PASH_OP_ATOMIC && later->op.local;
    return fetches && (earlier->op.kind == PASH_OP_ATOMIC || (earlier->op.flags & PASH_OP_SIGNAL));
}

static bool is_free(const struct pash_delay_queue *queue, size_t at)
{
    for (size_t earlier = 0; earlier < at; earlier++)
        if (must_follow(queue->held[at], queue->held[earlier]))
            return false;
    return true;
}

static int by_lot(const void *a, const void *b)
{
    const uint64_t first = (*(struct pash_held *const *)a)->lot;
    const uint64_t second = (*(struct pash_held *const *)b)->lot;
    return (first > second) - (first < second);
}

size_t pash_delay_queue_choose(const struct pash_delay_queue *queue, struct pash_held **wave)
{
    size_t count = 0;
    if (queue->count == 0)
        return 0;
    /* The toss differs from wave to wave, so that about half go each time. */
    for (size_t at = queue->count - 1; at > 0; at--)
        if (is_free(queue, at) &&
            (count == 0 || pash_scramble(queue->held[at]->lot + queue->count) & 1))
            wave[count++] = queue->held[at];
    if (count == 0)
        wave[count++] = queue->held[0];
    qsort(wave + 1, count - 1, sizeof(struct pash_held *), by_lot);
    return count;
}

bool pash_delay_queue_holds(const struct pash_delay_queue *queue, int pe, uint64_t before)
{
    for (size_t at = 0; at < queue->count && queue->held[at]->number < before; at++)
        if (pe < 0 || queue->held[at]->op.pe == pe)
            return true;
    return false;
}
