#include "transports/host/limits.h"

#include "util/settings.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define LEAST_BATCH_MEMORY (32 * PASH_KIB)

size_t pash_lockable(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return SIZE_MAX;
    /* CAP_IPC_LOCK lifts the limit, but not within a user namespace, so ask the kernel. */
    const size_t beyond = limit.rlim_cur + (size_t)getpagesize();
    void *trial = mmap(NULL, beyond, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    return trial != MAP_FAILED && munmap(trial, beyond) == 0 ? SIZE_MAX : limit.rlim_cur;
}

size_t pash_pinned_message_memory(size_t least_lockable)
{
    const struct pash_amount cap = pash_settings.ofi_batch_memory;
    return cap.is_set ? cap.value
                      : pash_min(cap.value, pash_max(least_lockable / 8, LEAST_BATCH_MEMORY));
}

/* Each peer in use takes a socket, and two while both sides connect at once. */
void pash_make_room_for_sockets(int npes)
{
    const rlim_t wanted = 2 * (rlim_t)npes + 512;
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= wanted)
        return;
    limit.rlim_cur = wanted < limit.rlim_max ? wanted : limit.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &limit); /* running out is reported if it happens */
}
