#include "diag/races/record/watch.h"

#include "core/job/job.h"
#include "core/memory/segment.h"

#include <pthread.h>

enum { GRANULE = 256, STAMPS = 1 << 14, SHARED_STACK = 64 * 1024 };

/* Any thread uses these with no lock. A stale value costs a record too many or too few. */
static struct {
    uintptr_t views_start, views_size; /* around the neighbours' memory; set at start-up */
    _Atomic uintptr_t stack_start, stack_size;
    _Atomic uint64_t open_contexts; /* a bit for each, modulo 64 */
    _Atomic uint8_t generation;
    _Atomic uint8_t stamps[STAMPS]; /* by granule, hashed: the generation that last watched it */
} watch;

#define RELAXED(variable) atomic_load_explicit(&(variable), memory_order_relaxed)

void pash_watch_start(void)
{
    uintptr_t first = UINTPTR_MAX;
    uintptr_t last = 0;

    for (int i = 0; i < pash_job.local_count; i++) {
        const int pe = pash_job.local_pes[i];
        if (pe == pash_job.pe)
            continue;
        first = pash_min(first, (uintptr_t)pash_segments[PASH_SEGMENT_CONTROL].views[pe]);
        last = pash_max(last, (uintptr_t)pash_segments[PASH_SEGMENT_HEAP].views[pe]);
    }
    watch.views_start = first;
    watch.views_size = last ? last - first : 0;
    watch.generation = 1;
}

PASH_INLINE bool is_in_copy_of(int pe, uintptr_t address, struct pash_record *record)
{
    for (uint64_t id = PASH_SEGMENT_HEAP; id < PASH_SEGMENT_CONTROL; id++) {
        const struct pash_segment *segment = &pash_segments[id];
        if (!segment->views)
            continue;
        const uintptr_t base = (uintptr_t)(pe == pash_job.pe ? segment->base : segment->views[pe]);
        if (base && address - base < RELAXED(segment->size)) {
            record->pe = pe;
            record->address = (struct pash_address){id, address - base};
            return true;
        }
    }
    return false;
}

static bool is_in_a_view(uintptr_t address, struct pash_record *record)
{
    if (!watch.views_size || address - watch.views_start >=
                                 watch.views_size + RELAXED(pash_segments[PASH_SEGMENT_HEAP].size))
        return false;
    for (int i = 0; i < pash_job.local_count; i++)
        if (is_in_copy_of(pash_job.local_pes[i], address, record))
            return true;
    return false;
}

static size_t granules_of(uintptr_t address, size_t bytes)
{
    return pash_min((address % GRANULE + bytes + GRANULE - 1) / GRANULE, STAMPS);
}

static bool may_be_open(uintptr_t address, size_t bytes)
{
    for (size_t i = RELAXED(watch.open_contexts) ? granules_of(address, bytes) : 0; i-- > 0;)
        if (RELAXED(watch.stamps[(address / GRANULE + i) % STAMPS]) == RELAXED(watch.generation))
            return true;
    return false;
}

bool pash_watch_locate(const volatile void *pointer, size_t bytes, struct pash_record *record)
{
    const uintptr_t address = (uintptr_t)pointer;

    if (is_in_copy_of(pash_job.pe, address, record) || is_in_a_view(address, record))
        return true;
    if (address - RELAXED(watch.stack_start) >= RELAXED(watch.stack_size)) {
        if (!may_be_open(address, bytes))
            return false;
        record->flags |= PASH_LOG_TRANSIENT;
    }
    record->pe = pash_job.pe;
    record->address = (struct pash_address){PASH_LOG_PRIVATE, address};
    return true;
}

void pash_watch_buffer(uint32_t context, const void *start, size_t bytes)
{
    const uint64_t bit = UINT64_C(1) << context % 64;

    if (!(RELAXED(watch.open_contexts) & bit))
        watch.open_contexts |= bit;
    for (size_t i = granules_of((uintptr_t)start, bytes); i-- > 0;)
        atomic_store_explicit(&watch.stamps[((uintptr_t)start / GRANULE + i) % STAMPS],
                              RELAXED(watch.generation), memory_order_relaxed);
}

void pash_watch_quiet(uint32_t context)
{
    const uint64_t bit = UINT64_C(1) << context % 64;

    if (RELAXED(watch.open_contexts) & bit && atomic_fetch_and(&watch.open_contexts, ~bit) == bit)
        watch.generation++;
}

static uintptr_t top_of_stack(void)
{
    pthread_attr_t attributes;
    void *start = NULL;
    size_t size = 0;

    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return 0;
    const int error = pthread_attr_getstack(&attributes, &start, &size);
    (void)pthread_attr_destroy(&attributes);
    return error ? 0 : (uintptr_t)start + size;
}

void pash_watch_stack(const void *frame)
{
    static PASH_THREAD_LOCAL uintptr_t top;

    top = top ? top : top_of_stack();
    watch.stack_size = 0;
    watch.stack_start = (uintptr_t)frame;
    watch.stack_size = top > (uintptr_t)frame ? pash_min(top - (uintptr_t)frame, SHARED_STACK) : 0;
}
