#include "diag/check/pending_puts.h"

#include "core/memory/segment.h"
#include "diag/symbols/source.h"
#include "util/cancellation.h"
#include "util/error.h"
#include "util/hash.h"
#include "util/thread.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

/* Puts beyond this many at once go unchecked. */
enum { MOST_PUTS = 1 << 16, BUCKETS = 1 << 14 };

struct pending_put {
    const struct pash_ctx *ctx;
    const struct pash_completion *request;
    const char *source;
    size_t bytes;
    uint64_t sum;
    struct pash_thread call;
    int pe;
    LIST_ENTRY(pending_put) of_ctx;
    LIST_ENTRY(pending_put) of_request;
};

/* All under the lock, but that the count may be read without it. */
static struct {
    pthread_mutex_t lock;
    atomic_uint count;
    LIST_HEAD(, pending_put) by_ctx[BUCKETS], by_request[BUCKETS];
} pending; /* zeros are a free mutex, and take no room in the library's file */

/* Four sums, so that the multiplications overlap. A change to one word always shows. */
static uint64_t sum_of(const char *source, size_t bytes)
{
    uint64_t sums[4] = {0};
    size_t at = 0;

    for (; bytes - at >= sizeof sums; at += sizeof sums)
        for (size_t i = 0; i < PASH_COUNT(sums); i++) {
            uint64_t word;
            memcpy(&word, source + at + i * sizeof word, sizeof word);
            word = (sums[i] ^ word) * UINT64_C(0x9e3779b97f4a7c15);
            sums[i] = word << 29 | word >> 35;
        }
    uint64_t sum = at ? sums[0] + 3 * sums[1] + 5 * sums[2] + 7 * sums[3] : 0;
    for (uint64_t word = 0; at < bytes; at += sizeof word) {
        if (bytes - at >= sizeof word)
            memcpy(&word, source + at, sizeof word);
        else
            memcpy(&word, source + at, bytes - at);
        sum = pash_scramble(sum + word);
    }
    return sum;
}

/* Freeing a large buffer unmaps it. */
static bool is_mapped(const struct pending_put *put)
{
    if (put->bytes < 64 * PASH_KIB)
        return true;
    PASH_UNCANCELLABLE();
    const size_t into_page = (uintptr_t)put->source % (size_t)getpagesize();
    return msync((char *)put->source - into_page, into_page + put->bytes, MS_ASYNC) == 0 ||
           errno != ENOMEM;
}

static void complete(struct pending_put *put)
{
    char at[PASH_POSITION_SIZE];

    if (put->request)
        LIST_REMOVE(put, of_request);
    LIST_REMOVE(put, of_ctx);
    atomic_store_explicit(&pending.count, pending.count - 1, memory_order_relaxed);
    if (is_mapped(put) && sum_of(put->source, put->bytes) == put->sum) {
        free(put);
        return;
    }
    const struct pash_thread completer = pash_thread;
    pash_thread = put->call;
    pash_fatal("source %p (%zu bytes, for PE %d) was changed or freed before the put completed in "
               "%s%s; leave it alone until then, or use a blocking put",
               (const void *)put->source, put->bytes, put->pe, completer.routine,
               pash_at_call(completer.site, at));
}

static size_t bucket_of(const void *owner)
{
    return pash_scramble((uintptr_t)owner) % BUCKETS;
}

void pash_pending_put_add(const struct pash_ctx *ctx, const struct pash_op *op,
                          const struct pash_completion *request)
{
    /* With a GPU in use, the CPU may be unable to read the source. */
    if (op->bytes == 0 || pash_has_staged_segments() ||
        atomic_load_explicit(&pending.count, memory_order_relaxed) >= MOST_PUTS)
        return;
    struct pending_put *put = pash_calloc(1, sizeof *put);
    *put = (struct pending_put){.ctx = ctx,
                                .request = request,
                                .source = op->local,
                                .bytes = op->bytes,
                                .sum = sum_of(op->local, op->bytes),
                                .call = pash_thread,
                                .pe = op->pe};
    (void)pthread_mutex_lock(&pending.lock);
    LIST_INSERT_HEAD(&pending.by_ctx[bucket_of(ctx)], put, of_ctx);
    if (request)
        LIST_INSERT_HEAD(&pending.by_request[bucket_of(request)], put, of_request);
    atomic_store_explicit(&pending.count, pending.count + 1, memory_order_relaxed);
    (void)pthread_mutex_unlock(&pending.lock);
}

void pash_pending_puts_quiet(const struct pash_ctx *ctx, int pe)
{
    if (pending.count == 0)
        return;
    (void)pthread_mutex_lock(&pending.lock);
    for (struct pending_put *put = LIST_FIRST(&pending.by_ctx[bucket_of(ctx)]), *next; put;
         put = next) {
        next = LIST_NEXT(put, of_ctx);
        if (put->ctx == ctx && (pe == PASH_EVERY_PE || pe == put->pe))
            complete(put);
    }
    (void)pthread_mutex_unlock(&pending.lock);
}

void pash_pending_puts_request_done(const struct pash_completion *request)
{
    if (pending.count == 0)
        return;
    (void)pthread_mutex_lock(&pending.lock);
    for (struct pending_put *put = LIST_FIRST(&pending.by_request[bucket_of(request)]), *next; put;
         put = next) {
        next = LIST_NEXT(put, of_request);
        if (put->request == request)
            complete(put);
    }
    (void)pthread_mutex_unlock(&pending.lock);
}
