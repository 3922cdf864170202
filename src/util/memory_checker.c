#include "util/memory_checker.h"

#include "config.h"
#include "util/leak_checker.h"

#ifdef HAVE_VALGRIND_MEMCHECK_H
#include <valgrind/memcheck.h>
#define TELL_VALGRIND(request) request
#else
#define TELL_VALGRIND(request) (void)0
#endif

/* From <sanitizer/asan_interface.h>. They exist when the user's program was built with it. */
PASH_IF_PRESENT void __asan_poison_memory_region(const volatile void *start, size_t size);
PASH_IF_PRESENT void __asan_unpoison_memory_region(const volatile void *start, size_t size);
PASH_IF_PRESENT void __asan_set_error_report_callback(void (*callback)(const char *report));
PASH_IF_PRESENT void *__asan_get_report_address(void);

static void (*explain_address)(const char *address);

bool pash_checker_is_present(void)
{
#ifdef HAVE_VALGRIND_MEMCHECK_H
    /* Only memcheck answers this, so valgrind's profilers see the usual layout. */
    const char byte = 0;
    char validity = 0;
    if (VALGRIND_GET_VBITS(&byte, &validity, sizeof byte) == 1)
        return true;
#endif
    return __asan_poison_memory_region != NULL;
}

static void poison(const char *start, size_t size)
{
    if (__asan_poison_memory_region)
        __asan_poison_memory_region(start, size);
}

static void unpoison(const char *start, size_t size)
{
    if (__asan_unpoison_memory_region)
        __asan_unpoison_memory_region(start, size);
}

void pash_checker_forbid(const char *start, size_t size)
{
    poison(start, size);
    TELL_VALGRIND((void)VALGRIND_MAKE_MEM_NOACCESS(start, size));
}

void pash_checker_allocated(const char *block, size_t size)
{
    unpoison(block, size);
    TELL_VALGRIND(VALGRIND_MALLOCLIKE_BLOCK(block, size, 0, true));
}

void pash_checker_resized(const char *block, size_t old_size, size_t size)
{
    TELL_VALGRIND(VALGRIND_RESIZEINPLACE_BLOCK(block, old_size, size, 0));
    if (size < old_size) {
        poison(block + size, old_size - size);
        return;
    }
    unpoison(block, size);
    TELL_VALGRIND((void)VALGRIND_MAKE_MEM_DEFINED(block + old_size, size - old_size));
}

void pash_checker_freed(const char *block, size_t size)
{
    poison(block, size);
    TELL_VALGRIND(VALGRIND_FREELIKE_BLOCK(block, 0));
}

void pash_checker_look_away(void)
{
    TELL_VALGRIND(VALGRIND_DISABLE_ERROR_REPORTING);
}

void pash_checker_look_back(void)
{
    TELL_VALGRIND(VALGRIND_ENABLE_ERROR_REPORTING);
}

static void after_report(const char *report)
{
    (void)report;
    explain_address(__asan_get_report_address());
}

void pash_checker_on_report(void (*explain)(const char *address))
{
    explain_address = explain;
    if (__asan_set_error_report_callback && __asan_get_report_address)
        __asan_set_error_report_callback(after_report);
}
