/* What AddressSanitizer and valgrind's memcheck are told of memory that malloc did not give out.
 * Each call does nothing in a process that has neither. */
#ifndef PASH_UTIL_MEMORY_CHECKER_H
#define PASH_UTIL_MEMORY_CHECKER_H

#include <stdbool.h>
#include <stddef.h>

bool pash_checker_is_present(void);

/* Any access to these bytes is an error, until they are part of a block. */
void pash_checker_forbid(const char *start, size_t size);
/* A block's bytes count as initialized, since a checker does not see other PEs write them. */
void pash_checker_allocated(const char *block, size_t size);
void pash_checker_resized(const char *block, size_t old_size, size_t size);
void pash_checker_freed(const char *block, size_t size);

/* Between these two, valgrind lets this thread read forbidden bytes. */
void pash_checker_look_away(void);
void pash_checker_look_back(void);

/* Has `explain` called with the bad address after each of AddressSanitizer's reports. */
void pash_checker_on_report(void (*explain)(const char *address));

#endif
