#include "diag/remote.h"

#include "core/memory/library_memory.h"
#include "core/progress/wait.h"
#include "util/error.h"

struct pash_address pash_remote_reserve(size_t bytes)
{
    struct pash_address address;
    if (!pash_library_alloc(bytes, &address))
        pash_fatal("no room is left for %zu bytes of diagnostics; destroy some teams", bytes);
    return address;
}

void pash_remote_read(int pe, void *dest, struct pash_address source, size_t bytes)
{
    struct pash_completion completion = {0};
    pash_get(pash_contexts.of_library, pe, dest, source, bytes, &completion);
    pash_wait_for(&completion);
}

void pash_remote_await(int pe, struct pash_address word, uint64_t value)
{
    struct pash_waiter waiter = PASH_WAITER(PASH_NO_PEER, NULL);
    while (pash_fetch_word(pe, word, PASH_AMO_READ, 0, 0) < value)
        pash_wait_step(&waiter);
    pash_wait_end(&waiter);
}
