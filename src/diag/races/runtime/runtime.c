#include "diag/races/runtime/runtime.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const struct pash_race_hooks *_Atomic PASH_RACE_HOOKS;

void pash_race_release(const volatile void *key)
{
    const struct pash_race_hooks *hooks = pash_race_hooks();
    if (hooks)
        hooks->release(key);
}

void pash_race_acquire(const volatile void *key)
{
    const struct pash_race_hooks *hooks = pash_race_hooks();
    if (hooks)
        hooks->acquire(key);
}

void *pash_race_find_next(void *_Atomic *found, const char *name, const char *library)
{
    void *next = atomic_load_explicit(found, memory_order_relaxed);

    if (next)
        return next;
    /* On x86-64 dlsym may give these in their old layout. */
    if (strncmp(name, "pthread_cond_", strlen("pthread_cond_")) == 0)
        next = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
    next = next ? next : dlsym(RTLD_NEXT, name);
    /* The linker drops a library all of whose uses were found here. */
    void *loaded = next ? NULL : dlopen(library, RTLD_NOW | RTLD_GLOBAL);
    next = loaded ? dlsym(loaded, name) : next;
    if (!next) {
        (void)fprintf(stderr, "pashmina: error: cannot find %s in %s; install that library\n", name,
                      library);
        abort();
    }
    atomic_store_explicit(found, next, memory_order_relaxed);
    return next;
}
