#include "pmi/leaks.h"

#include "util/leak_checker.h"

#include <pthread.h>
#include <stdatomic.h>

PASH_IF_PRESENT void __lsan_ignore_object(const void *block);
PASH_IF_PRESENT int
__sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(const volatile void *, size_t),
                                          void (*on_free)(const volatile void *));

static atomic_int excuses;

static void on_malloc(const volatile void *block, size_t size)
{
    (void)size;
    if (excuses)
        __lsan_ignore_object((const void *)block);
}

static void on_free(const volatile void *block)
{
    (void)block;
}

/* pash_leaks_ignore holds for one thread only, and PMIx's is at work before we can run on it. */
static void install_hooks(void)
{
    if (__lsan_ignore_object && __sanitizer_install_malloc_and_free_hooks)
        (void)__sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
}

void pash_excuse_begin(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    (void)pthread_once(&once, install_hooks);
    excuses++;
}

int pash_excuse_end(int result)
{
    excuses--;
    return result;
}
