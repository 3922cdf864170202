/* Which of this process's memory the tool watches: symmetric memory, the neighbours' too; the stack
 * that a parallel region shares; and the buffers of operations that have not completed. */
#ifndef PASH_DIAG_RACES_RECORD_WATCH_H
#define PASH_DIAG_RACES_RECORD_WATCH_H

#include "diag/races/log.h"

void pash_watch_start(void);

/* False if it is not watched. Else sets the record's `pe` and `address`, and perhaps a flag. */
bool pash_watch_locate(const volatile void *address, size_t bytes, struct pash_record *record);

void pash_watch_buffer(uint32_t context, const void *start, size_t bytes);
/* The context's buffers are free. */
void pash_watch_quiet(uint32_t context);
/* The calling thread's, from that frame up. */
void pash_watch_stack(const void *frame);

#endif
