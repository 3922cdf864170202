#include "core/memory/address_space.h"

#include "core/memory/memory_file.h"

#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static uintptr_t next_sparse; /* 0: room is reserved */

/* The program break and the kernel's mappings grow towards or away from each other, by no more than
 * the limit, so the middle between them stays free. */
bool pash_room_choose_sparse(size_t total)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return false;
    void *probe = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (probe == MAP_FAILED || munmap(probe, 1) != 0)
        return false;
    const uintptr_t low = pash_min((uintptr_t)probe, (uintptr_t)sbrk(0));
    const size_t gap = pash_max((uintptr_t)probe, (uintptr_t)sbrk(0)) - low;
    if (limit.rlim_cur < gap / 8 && total < gap / 8)
        next_sparse = low + gap / 2;
    return next_sparse;
}

char *pash_room_take(size_t size, size_t alignment)
{
    if (!next_sparse)
        return pash_reserve_aligned(size, alignment);
    const uintptr_t start = pash_round_up(next_sparse, alignment);
    next_sparse = start + size + PASH_HUGE_PAGE;
    return (char *)start;
}

int pash_room_map(char *start, size_t size, size_t open, int descriptor, size_t offset)
{
    const size_t mapped = next_sparse ? open : size;
    const int placing = next_sparse ? MAP_FIXED_NOREPLACE : MAP_FIXED;
    const char *placed = mmap(start, mapped, PROT_NONE, MAP_SHARED | MAP_NORESERVE | placing,
                              descriptor, (off_t)offset);

    if (placed != start)
        return placed == MAP_FAILED ? errno : EEXIST;
    /* Dumping a hole would allocate it. */
    (void)madvise(start, mapped, MADV_DONTDUMP);
    return mprotect(start, open, PROT_READ | PROT_WRITE) == 0 ? 0 : errno;
}

int pash_room_open(char *start, size_t from, size_t to)
{
    const size_t page = (size_t)getpagesize();

    if (next_sparse && mremap(start + from - page, page, page + to - from, 0) == MAP_FAILED)
        return errno;
    return mprotect(start + from, to - from, PROT_READ | PROT_WRITE) == 0 ? 0 : errno;
}

void pash_room_give_back(char *start, size_t from, size_t to)
{
    if (next_sparse && from < to)
        (void)munmap(start + from, to - from); /* on failure, the next opening fails too */
}
