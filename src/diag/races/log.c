#include "diag/races/log.h"

#include "core/job/directory.h"
#include "core/memory/segment.h"
#include "core/progress/wait.h"
#include "diag/races/table.h"
#include "diag/remote.h"
#include "util/cancellation.h"
#include "util/clock.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>

enum { RING_RECORDS = 1 << 15, LOCKED = 1, SHARING_A_TIME = 16 };

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): writer and reader share no line
struct ring {
    _Atomic uint64_t state; /* twice the records written, plus LOCKED */
    _Alignas(PASH_CACHE_LINE) _Atomic uint64_t read;
    _Alignas(PASH_CACHE_LINE) struct pash_record records[RING_RECORDS];
};

struct known_site {
    struct pash_key key;
    uint32_t number;
};

static struct pash_address address;
static struct ring *ring;
static uint64_t untimed_to; /* the end of the last site, whose parts have no times */
static const _Atomic uint64_t *clock_lead;

void pash_log_start(void)
{
    address = pash_remote_reserve(sizeof *ring);
    ring = pash_view(address, pash_job.pe);
    clock_lead = pash_directory_clock_lead();
}

uint64_t pash_log_now(void)
{
    return pash_now() + *clock_lead;
}

/* Returns the position at which `count` records fit. */
static uint64_t lock_with_room(size_t count)
{
    struct pash_waiter waiter = PASH_WAITER(PASH_NO_PEER, NULL);

    for (;;) {
        uint64_t state = atomic_load_explicit(&ring->state, memory_order_relaxed);
        if (state / 2 + count > ring->read + RING_RECORDS) {
            pash_wait_step(&waiter);
        } else if (state & LOCKED) {
            (void)sched_yield();
        } else if (atomic_compare_exchange_weak(&ring->state, &state, state | LOCKED)) {
            pash_wait_end(&waiter);
            return state / 2;
        }
    }
}

/* Under the lock. Writes that have not ended may be replayed early, so a run of them shares a time.
 */
static uint64_t time_for(const struct pash_record *first, uint64_t position)
{
    const struct pash_record *last = &ring->records[(position - 1) % RING_RECORDS];
    const unsigned open_write = PASH_LOG_OPEN | PASH_LOG_RELEASES;

    if (position % SHARING_A_TIME != 0 && position > untimed_to && first->kind == PASH_LOG_ACCESS &&
        (first->flags & open_write) == open_write && last->kind == PASH_LOG_ACCESS &&
        last->site == first->site)
        return last->time;
    return pash_log_now();
}

static void append(const struct pash_record *records, size_t count, size_t stamped)
{
    const uint64_t position = lock_with_room(count);
    const uint64_t time = time_for(records, position);

    for (size_t i = 0; i < count; i++) {
        struct pash_record *record = &ring->records[(position + i) % RING_RECORDS];
        memcpy(record, &records[i], sizeof *record);
        if (i < stamped)
            record->time = time;
    }
    if (stamped < count)
        untimed_to = position + count;
    /* Pairs with the acquire of the next writer's lock, and of the reader's fetch. */
    atomic_store_explicit(&ring->state, 2 * (position + count), memory_order_release);
}

void pash_log_write(const struct pash_record *records, size_t count)
{
    append(records, count, count);
}

static void define_site(uint32_t number, const void *return_address, const char *routine)
{
    struct pash_record records[1 + PASH_SITE_RECORDS] = {{.kind = PASH_LOG_SITE, .site = number}};
    struct pash_site site = {0};

    pash_place_of_call(return_address, &site.place);
    (void)snprintf(site.routine, sizeof site.routine, "%s", routine);
    memcpy(&records[1], &site, sizeof site);
    append(records, PASH_COUNT(records), 1);
}

uint32_t pash_log_site(const void *return_address, const char *routine)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct pash_table sites = PASH_TABLE_OF(struct known_site);
    PASH_UNCANCELLABLE();

    /* Held while the site is written, so that no thread uses its number sooner. */
    (void)pthread_mutex_lock(&lock);
    struct known_site *site =
        pash_table_get(&sites, (struct pash_key){0, (uintptr_t)routine, (uintptr_t)return_address});
    if (!site->number) {
        site->number = (uint32_t)sites.count;
        define_site(site->number, return_address, routine);
    }
    (void)pthread_mutex_unlock(&lock);
    return site->number;
}

size_t pash_log_read(int pe, uint64_t from, struct pash_record *records, size_t most,
                     uint64_t *horizon)
{
    /* The fetch carries this time to that host, so whoever locks later stamps a later one. */
    const uint64_t asked_at = pash_log_now();
    const uint64_t state =
        pash_fetch_word(pe, PASH_FIELD_AT(address, struct ring, state), PASH_AMO_READ, 0, 0);
    const size_t start = from % RING_RECORDS;
    const size_t count = pash_min(pash_min(state / 2 - from, most), RING_RECORDS - start);

    if (!(state & LOCKED) && from + count == state / 2)
        *horizon = asked_at;
    if (count == 0)
        return 0;
    pash_remote_read(
        pe, records,
        pash_address_add(PASH_FIELD_AT(address, struct ring, records), start * sizeof *records),
        count * sizeof *records);
    /* Waited for, since two in flight might land out of order. */
    (void)pash_fetch_word(pe, PASH_FIELD_AT(address, struct ring, read), PASH_AMO_SET, from + count,
                          0);
    return count;
}
