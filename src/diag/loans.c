#include "diag/loans.h"

#include "core/space.h"
#include "diag/source.h"
#include "util/error.h"
#include "util/hash.h"
#include "util/thread.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Puts beyond this many at once go unchecked. */
enum { MOST_LOANS = 1 << 16, BUCKETS = 1 << 10 };

struct loan {
    const struct pash_ctx *ctx; /* NULL once closed */
    const struct pash_completion *request;
    const char *source;
    size_t bytes;
    uint64_t sum;
    struct pash_thread call;
    int pe;
    uint32_t next; /* in its request's bucket, as an index plus one */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct loan *loans;
static atomic_uint loan_count; /* changed under the lock */
static unsigned closed_count;
static uint32_t buckets[BUCKETS];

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

    loan->ctx = NULL;
    closed_count++;
    if (is_mapped(loan) && sum_of(loan->source, loan->bytes) == loan->sum)
        return;
    const struct pash_thread completer = pash_thread;
    pash_thread = loan->call;
    pash_fatal("source %p (%zu bytes, for PE %d) was changed or freed before the put completed in "
               "%s%s; leave it alone until then, or use a blocking put",
               (const void *)loan->source, loan->bytes, loan->pe, completer.routine,
               pash_at_call(completer.site, at));
}

static uint32_t *bucket_of(const struct pash_completion *request)
{
    return &buckets[pash_scramble((uintptr_t)request) % BUCKETS];
}

static void place(const struct loan *loan, unsigned index)
{
    loans[index] = *loan;
    if (loan->request) {
        loans[index].next = *bucket_of(loan->request);
        *bucket_of(loan->request) = index + 1;
    }
}

static void drop_closed(void)
{
    const unsigned count = loan_count;
    unsigned kept = 0;

    if (2 * closed_count < count)
        return;
    for (unsigned i = 0; i < count; i++)
        if (loans[i].request)
            *bucket_of(loans[i].request) = 0;
    for (unsigned i = 0; i < count; i++)
        if (loans[i].ctx)
            place(&loans[i], kept++);
    atomic_store_explicit(&loan_count, kept, memory_order_relaxed);
    closed_count = 0;
}

void pash_loan_open(const struct pash_ctx *ctx, const struct pash_op *put,
                    const struct pash_completion *request)
{
    /* With a GPU in use, the CPU may be unable to read the source. */
    if (put->bytes == 0 || atomic_load_explicit(&pash_cuda_spaces, memory_order_relaxed) ||
        atomic_load_explicit(&loan_count, memory_order_relaxed) == MOST_LOANS)
        return;
    const struct loan loan = {.ctx = ctx,
                              .request = request,
                              .source = put->local,
                              .bytes = put->bytes,
                              .sum = sum_of(put->local, put->bytes),
                              .call = pash_thread,
                              .pe = put->pe};
    (void)pthread_mutex_lock(&lock);
    const unsigned count = loan_count;
    if (!loans)
        loans = pash_calloc(MOST_LOANS, sizeof *loans);
    if (count < MOST_LOANS) {
        place(&loan, count);
        atomic_store_explicit(&loan_count, count + 1, memory_order_relaxed);
    }
    (void)pthread_mutex_unlock(&lock);
}

void pash_loans_close(const struct pash_ctx *ctx, int pe)
{
    if (loan_count == 0)
        return;
    (void)pthread_mutex_lock(&lock);
    for (struct loan *loan = loans, *end = loans + loan_count; loan < end; loan++)
        if (loan->ctx == ctx && (pe == PASH_EVERY_PE || pe == loan->pe))
            close_loan(loan);
    drop_closed();
    (void)pthread_mutex_unlock(&lock);
}

void pash_loans_close_request(const struct pash_completion *request)
{
    if (loan_count == 0)
        return;
    (void)pthread_mutex_lock(&lock);
    for (uint32_t *link = bucket_of(request); *link;) {
        struct loan *loan = &loans[*link - 1];
        if (loan->ctx && loan->request == request)
            close_loan(loan);
        if (loan->ctx)
            link = &loan->next;
        else
            *link = loan->next;
    }
    drop_closed();
    (void)pthread_mutex_unlock(&lock);
}
