#include "transports/ofi/buffers.h"

#include "util/error.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#define SMALLEST (2 * PASH_KIB)
enum { FEWEST = 16, MOST_RECEIVES = 32, MOST_ANSWERS = 64 };

struct pash_buffers pash_buffers;

static struct pash_buffer *table;
static void *arena;
static size_t arena_size;

/* Large messages, unless that leaves too few for each peer to have one open and one in flight. */
static size_t choose_size(size_t cap, int npes)
{
    size_t size = 32 * PASH_KIB;
    while (size > SMALLEST &&
           (size > pash_fabric.cheap_message || cap / size < FEWEST + 4 * (size_t)npes))
        size /= 2;
    return size;
}

int pash_buffers_open(int npes, size_t cap)
{
    if (cap < FEWEST * SMALLEST)
        pash_fatal("SHMEM_OFI_BATCH_MEMORY=%zu is too small; give at least %zu bytes", cap,
                   FEWEST * SMALLEST);

    pash_buffers.size = choose_size(cap, npes);
    size_t count = cap / pash_buffers.size;
    const size_t receives = pash_min(pash_min(count / 4, MOST_RECEIVES), pash_fabric.receive_slots);
    const size_t answers = pash_min(count / 4, MOST_ANSWERS);
    /* Credits would leave any more unused. */
    count = pash_min(count, receives + answers + (size_t)npes * PASH_WIRE_CREDITS);

    pash_buffers.for_batches = count - receives - answers;

    arena_size = count * pash_buffers.size;
    arena = mmap(NULL, arena_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (arena == MAP_FAILED)
        pash_fatal_errno("map the message buffers (SHMEM_OFI_BATCH_MEMORY)", errno);
    (void)madvise(arena, arena_size, MADV_NOHUGEPAGE); /* only to keep unused buffers free */
    if (pash_fabric.registers_local) {
        const int error = pash_fabric_register(arena, arena_size, PASH_ACCESS_MESSAGES, NULL,
                                               &pash_buffers.registration);
        if (error)
            return error;
        pash_buffers.registration.pinned = arena_size;
    }

    table = pash_calloc(count, sizeof *table);
    for (size_t i = count; i-- > 0;) {
        struct pash_buffer *buffer = &table[i];
        buffer->pool = i < receives             ? PASH_POOL_RECEIVE
                       : i < receives + answers ? PASH_POOL_ANSWER
                                                : PASH_POOL_BATCH;
        buffer->work.kind = i < receives ? PASH_WORK_RECEIVE : PASH_WORK_SEND;
        buffer->header = (struct pash_header *)((char *)arena + i * pash_buffers.size);
        buffer->holds = 1;
        pash_buffer_release(buffer);
    }
    pash_debug("%zu message buffers of %zu bytes", count, pash_buffers.size);
    return 0;
}

void pash_buffers_close(void)
{
    if (arena)
        (void)munmap(arena, arena_size);
    free(table);
    arena = table = NULL;
    pash_buffers = (struct pash_buffers){0};
}

struct pash_buffer *pash_buffer_take(enum pash_pool pool)
{
    struct pash_buffer *buffer = pash_buffers.free[pool];
    if (!buffer)
        return NULL;
    pash_buffers.free[pool] = buffer->next;
    buffer->at = pash_buffer_payload(buffer);
    buffer->landings = pash_buffer_end(buffer);
    buffer->reply_room = pash_words(pash_buffers.size) - PASH_HEADER_WORDS;
    buffer->holds = 1;
    return buffer;
}

void pash_buffer_release(struct pash_buffer *buffer)
{
    if (--buffer->holds > 0)
        return;
    buffer->next = pash_buffers.free[buffer->pool];
    pash_buffers.free[buffer->pool] = buffer;
}

void pash_buffers_post_receives(void)
{
    struct pash_buffer *buffer;
    while ((buffer = pash_buffer_take(PASH_POOL_RECEIVE))) {
        if (pash_fabric_receive(buffer->header, pash_buffers.size,
                                pash_buffers.registration.descriptor, &buffer->work) != 0) {
            pash_buffer_release(buffer);
            return;
        }
    }
}
