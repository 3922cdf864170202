/* Shared memory made after start-up. Each file is mapped whole and for good, by its owner at once
 * and by a neighbour on first use, so that nothing is ever unmapped under another thread. */
#ifndef PASH_EXT_SHARED_FILES_H
#define PASH_EXT_SHARED_FILES_H

#include "transports/operation.h"

#include <sys/types.h>

enum {
    PASH_NO_FILE = -1,
    PASH_REGION_TABLE_FILE,
    PASH_FIRST_ARENA_FILE,
    PASH_SHARED_FILES = 64,
};

/* Makes one of this PE's files, full of zeros. NULL on failure. */
char *pash_shared_file_create(int file, size_t size, size_t alignment);

/* Where a file of this PE or a neighbour is mapped here, or NULL. The first call for a neighbour's
 * waits for that PE's service thread. */
char *pash_shared_file_view(int pe, int file);

/* A neighbour's process id here, or 0 if it has none. It may wait likewise. */
pid_t pash_process_of(int pe);

/* Those two relay an operation on this segment, whose id no region has. Its offset is the file, and
 * its operand the socket to send it to. */
enum { PASH_SEGMENT_FILES = PASH_FIXED_SEGMENTS };

/* The owner's side. Returns 0 or an errno. */
int pash_shared_file_give(const struct pash_op *request);

#endif
