#include "core/memory/library_memory.h"

#include "core/memory/control.h"
#include "core/memory/memory_file.h"
#include "util/extents.h"

#include <pthread.h>
#include <string.h>

#define FIRST_OFFSET sizeof(struct pash_control)
_Static_assert(FIRST_OFFSET % PASH_CACHE_LINE == 0, "blocks start on cache lines");

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pash_extents blocks = {.capacity = PASH_CONTROL_BYTES - FIRST_OFFSET};
static size_t used_to; /* the rest is zeros that take no memory yet */

bool pash_library_alloc(size_t bytes, struct pash_address *address)
{
    size_t offset = 0;
    (void)pthread_mutex_lock(&lock);
    const bool found = pash_extents_alloc(&blocks, pash_max(bytes, 1), PASH_CACHE_LINE, &offset);
    if (found) {
        *address = (struct pash_address){PASH_SEGMENT_CONTROL, FIRST_OFFSET + offset};
        if (offset < used_to)
            memset((char *)pash_own_control() + address->offset, 0,
                   pash_min(bytes, used_to - offset));
        used_to = pash_max(used_to, offset + bytes);
    }
    (void)pthread_mutex_unlock(&lock);
    return found;
}

void pash_library_free(struct pash_address address)
{
    (void)pthread_mutex_lock(&lock);
    (void)pash_extents_free(&blocks, address.offset - FIRST_OFFSET);
    (void)pthread_mutex_unlock(&lock);
}
