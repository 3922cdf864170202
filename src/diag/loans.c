#include "diag/loans.h"

#include "core/memory/segment.h"
#include "diag/source.h"
#include "util/error.h"
#include "util/hash.h"
#include "util/thread.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

/* Puts beyond this many at once go unchecked. */
enum { MOST_LOANS = 1 << 16, BUCKETS = 1 << 14 };

struct loan {
    const struct pash_ctx *ctx;
    const struct pash_completion *request;
    const char *source;
    size_t bytes;
    uint64_t sum;
    struct pash_thread call;
    int pe;
    LIST_ENTRY(loan) of_ctx; /* or among the closed */
    LIST_ENTRY(loan) of_request;
};

LIST_HEAD(loans, loan);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint loan_count; /* changed under the lock */
static struct loans by_ctx[BUCKETS];
static struct loans by_request[BUCKETS];
static struct loans closed;

/* Four lanes, so that the multiplications overlap. A change to one word always shows. */
static uint64_t sum_of(const char *source, size_t bytes)
{
    uint64_t lanes[4] = {0};
    size_t at = 0;

    for (; bytes - at >= sizeof lanes; at += sizeof lanes)
        for (size_t lane = 0; lane < PASH_COUNT(lanes); lane++) {
            uint64_t word;
            memcpy(&word, source + at + lane * sizeof word, sizeof word);
            word = (lanes[lane] ^ word) * UINT64_C(0x9e3779b97f4a7c15);
            lanes[lane] = word << 29 | word >> 35;
        }
    uint64_t sum = at ? lanes[0] + 3 * lanes[1] + 5 * lanes[2] + 7 * lanes[3] : 0;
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
static bool is_mapped(const struct loan *loan)
{
    if (loan->bytes < 64 * PASH_KIB)
        return true;
    const size_t into_page = (uintptr_t)loan->source % (size_t)getpagesize();
    return msync((char *)loan->source - into_page, into_page + loan->bytes, MS_ASYNC) == 0 ||
           errno != ENOMEM;
}

static void close_loan(struct loan *loan)
{
    char at[PASH_POSITION_SIZE];

    if (loan->request)
        LIST_REMOVE(loan, of_request);
    LIST_REMOVE(loan, of_ctx);
    LIST_INSERT_HEAD(&closed, loan, of_ctx);
    atomic_store_explicit(&loan_count, loan_count - 1, memory_order_relaxed);
    if (is_mapped(loan) && sum_of(loan->source, loan->bytes) == loan->sum)
        return;
    const struct pash_thread completer = pash_thread;
    pash_thread = loan->call;
    pash_fatal("source %p (%zu bytes, for PE %d) was changed or freed before the put completed in "
               "%s%s; leave it alone until then, or use a blocking put",
               (const void *)loan->source, loan->bytes, loan->pe, completer.routine,
               pash_at_call(completer.site, at));
}

static size_t bucket_of(const void *owner)
{
    return pash_scramble((uintptr_t)owner) % BUCKETS;
}

void pash_loan_open(const struct pash_ctx *ctx, const struct pash_op *put,
                    const struct pash_completion *request)
{
    /* With a GPU in use, the CPU may be unable to read the source. */
    if (put->bytes == 0 || pash_has_staged_segments() ||
        atomic_load_explicit(&loan_count, memory_order_relaxed) >= MOST_LOANS)
        return;
    const struct loan loan = {.ctx = ctx,
                              .request = request,
                              .source = put->local,
                              .bytes = put->bytes,
                              .sum = sum_of(put->local, put->bytes),
                              .call = pash_thread,
                              .pe = put->pe};
    (void)pthread_mutex_lock(&lock);
    struct loan *kept = LIST_FIRST(&closed);
    if (kept)
        LIST_REMOVE(kept, of_ctx);
    else
        kept = pash_calloc(1, sizeof *kept);
    *kept = loan;
    LIST_INSERT_HEAD(&by_ctx[bucket_of(ctx)], kept, of_ctx);
    if (request)
        LIST_INSERT_HEAD(&by_request[bucket_of(request)], kept, of_request);
    atomic_store_explicit(&loan_count, loan_count + 1, memory_order_relaxed);
    (void)pthread_mutex_unlock(&lock);
}

void pash_loans_close(const struct pash_ctx *ctx, int pe)
{
    if (loan_count == 0)
        return;
    (void)pthread_mutex_lock(&lock);
    for (struct loan *loan = LIST_FIRST(&by_ctx[bucket_of(ctx)]), *next; loan; loan = next) {
        next = LIST_NEXT(loan, of_ctx);
        if (loan->ctx == ctx && (pe == PASH_EVERY_PE || pe == loan->pe))
            close_loan(loan);
    }
    (void)pthread_mutex_unlock(&lock);
}

void pash_loans_close_request(const struct pash_completion *request)
{
    if (loan_count == 0)
        return;
    (void)pthread_mutex_lock(&lock);
    for (struct loan *loan = LIST_FIRST(&by_request[bucket_of(request)]), *next; loan;
         loan = next) {
        next = LIST_NEXT(loan, of_request);
        if (loan->request == request)
            close_loan(loan);
    }
    (void)pthread_mutex_unlock(&lock);
}
