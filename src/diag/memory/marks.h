/* Marks the heap's blocks for this process's memory checker, if it has one, and adds a block's
 * sites to AddressSanitizer's reports. Not a listener: the marks must fall between the barriers of
 * an allocation, or another PE's valid put would be reported. */
#ifndef PASH_DIAG_MEMORY_MARKS_H
#define PASH_DIAG_MEMORY_MARKS_H

#include <stddef.h>

void pash_marks_start(void);

/* A block is new, or has a new size. Its red zone reaches to `end`. */
void pash_mark_block(size_t offset, size_t size, size_t end);
/* Does nothing if no marked block starts there. */
void pash_mark_freed(size_t offset);
void pash_mark_all_freed(void);

#endif
