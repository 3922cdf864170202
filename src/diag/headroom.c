#include "diag/headroom.h"

#include "core/memory/memory_file.h"
#include "util/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* No job under a launcher starts with fewer. */
enum { LEAST_DESCRIPTORS = 8 };

static void check_descriptors(void)
{
    int descriptors[LEAST_DESCRIPTORS];
    int count = 0;

    while (count < LEAST_DESCRIPTORS && (descriptors[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
        count++;
    const int error = count < LEAST_DESCRIPTORS ? errno : 0;
    while (count > 0)
        (void)close(descriptors[--count]);
    if (error == EMFILE || error == ENFILE)
        pash_fatal_errno("open the descriptors that a PE needs", error);
}

void pash_headroom_check(void)
{
    check_descriptors();
    void *room = mmap(NULL, PASH_CONTROL_BYTES, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED)
        pash_fatal_errno("reserve the address space that a PE needs", errno);
    (void)munmap(room, PASH_CONTROL_BYTES);
}
