#include "core/memory/static_data.h"

#include "core/memory/executable.h"
#include "core/memory/memory_file.h"
#include "util/error.h"
#include "util/settings.h"
#include "util/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The whole pages around a data range, and their place in the memory file. */
struct pages {
    char *start;
    size_t size;
    size_t offset;
};

static size_t page_size(void)
{
    return (size_t)getpagesize();
}

/* Returns the end of the static data in the file. */
static size_t lay_out(const struct pash_executable *executable, struct pages *pages)
{
    size_t offset = PASH_CONTROL_BYTES;
    for (size_t i = 0; i < executable->writable_count; i++) {
        const struct pash_data_range *range = &executable->writable[i];
        pages[i].start = range->start - (uintptr_t)range->start % page_size();
        pages[i].size = pash_round_up((size_t)(range->end - pages[i].start), page_size());
        pages[i].offset = offset;
        offset += pages[i].size;
    }
    return offset;
}

/* A raw system call, because a sanitizer's pwrite would object to the red zones. */
static bool copy_out(const struct pages *pages, int file, size_t from, size_t to)
{
    while (from < to) {
        const long written =
            syscall(SYS_pwrite64, file, pages->start + from, to - from, pages->offset + from);
        if (written <= 0)
            return false;
        from += (size_t)written;
    }
    return true;
}

/* Copies the pages that have been touched; the others are zeros, as the file already is. */
static bool copy_touched(const struct pages *pages, int file, int pagemap, size_t from)
{
    const uint64_t present_or_swapped = UINT64_C(3) << 62;
    const size_t page = page_size();
    uint64_t entries[512];

    while (from < pages->size) {
        const size_t count = pash_min(PASH_COUNT(entries), (pages->size - from) / page);
        const off_t first = (off_t)((uintptr_t)(pages->start + from) / page * sizeof *entries);
        const size_t bytes = count * sizeof *entries;
        if (pread(pagemap, entries, bytes, first) != (ssize_t)bytes)
            return copy_out(pages, file, from, pages->size);
        for (size_t i = 0; i < count; i++, from += page)
            if ((entries[i] & present_or_swapped) && !copy_out(pages, file, from, from + page))
                return false;
    }
    return true;
}

/* Nothing may write a global between the copy and the mmap. */
static bool move_range(const struct pages *pages, const struct pash_data_range *range, int pagemap)
{
    const int file = pash_memory_file();
    const size_t from_file =
        range->initialized_end > pages->start ? (size_t)(range->initialized_end - pages->start) : 0;
    const size_t zeros_from = pash_round_up(from_file, page_size());

    if (!copy_out(pages, file, 0, zeros_from) || !copy_touched(pages, file, pagemap, zeros_from) ||
        syscall(SYS_mmap, pages->start, pages->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                file, pages->offset) == -1)
        return false;
    pash_memory_file_copy_on_fork(pages->start, pages->size, pages->offset);
    return true;
}

static void move_to_file(const struct pash_executable *executable)
{
    struct pages pages[PASH_STATIC_SEGMENTS];
    sigset_t every_signal;
    sigset_t before;

    if (pash_memory_file_resize(lay_out(executable, pages)) != 0)
        return;
    const int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    (void)sigfillset(&every_signal);
    (void)pthread_sigmask(SIG_SETMASK, &every_signal, &before);
    for (size_t i = 0; i < executable->writable_count; i++)
        if (!move_range(&pages[i], &executable->writable[i], pagemap))
            break;
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (pagemap >= 0)
        (void)close(pagemap);
}

/* The process that last tried; the child of a fork has private data again. */
static pid_t mover;

/* A running thread would lose writes. When the executable links the library, none of its code has
 * run yet, and threads that other libraries started do not write its variables. */
__attribute__((constructor(101))) static void move_before_main(void)
{
    const int caller_errno = errno;
    struct pash_executable executable;
    struct pash_settings settings;
    char problem[1];

    pash_executable_describe(&executable);
    if (executable.links_library && pash_settings_parse(&settings, problem, sizeof problem) &&
        settings.share_static) {
        mover = getpid();
        move_to_file(&executable);
    }
    errno = caller_errno;
}

struct pash_static_layout pash_static_data_start(void)
{
    struct pash_executable executable;
    struct pages pages[PASH_STATIC_SEGMENTS];

    pash_executable_describe(&executable);
    if (pash_settings.share_static && mover != getpid() && pash_thread_count() == 1)
        move_to_file(&executable);

    struct pash_static_layout layout = {.shared = pash_settings.share_static,
                                        .end = lay_out(&executable, pages)};
    for (size_t i = 0; i < executable.writable_count; i++) {
        const struct pash_data_range *range = &executable.writable[i];
        pash_segments[PASH_SEGMENT_STATIC + i].base = range->start;
        pash_segments[PASH_SEGMENT_STATIC + i].size = (size_t)(range->end - range->start);
        layout.offsets[i] = pages[i].offset + (size_t)(range->start - pages[i].start);
        layout.shared &= pash_memory_file_backs(pages[i].start);
    }
    for (size_t id = PASH_SEGMENT_CONSTANT; id <= PASH_SEGMENT_READ_ONLY; id++) {
        pash_segments[id].base = executable.base;
        pash_segments[id].size = (size_t)(executable.end - executable.base);
    }
    pash_executable_identify(&layout.image, &layout.constants);
    if (!layout.shared)
        pash_debug("static data is not mapped by neighbours, so access to it is slower");
    return layout;
}
