/* LeakSanitizer's entry points, which exist when the user's program was built with it. It must not
 * blame that program for memory of ours or of the libraries that we load. */
#ifndef PASH_UTIL_LEAK_CHECKER_H
#define PASH_UTIL_LEAK_CHECKER_H

#include <stddef.h>

#define PASH_IF_PRESENT __attribute__((weak, visibility("default")))
PASH_IF_PRESENT void __lsan_register_root_region(const void *start, size_t size);
PASH_IF_PRESENT void __lsan_disable(void);
PASH_IF_PRESENT void __lsan_enable(void);

/* Pointers in this mapped memory keep their blocks alive. */
static inline void pash_leaks_scan(const void *start, size_t size)
{
    if (__lsan_register_root_region)
        __lsan_register_root_region(start, size);
}

/* What this thread allocates between these two is never reported. They nest. */
static inline void pash_leaks_ignore(void)
{
    if (__lsan_disable)
        __lsan_disable();
}

static inline void pash_leaks_heed(void)
{
    if (__lsan_enable)
        __lsan_enable();
}

#endif
