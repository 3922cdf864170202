/* libpashmina-races: what a compiler's thread instrumentation calls, and stand-ins for the routines
 * that order threads. It only forwards to the hooks. */
#ifndef PASH_DIAG_RACES_RUNTIME_RUNTIME_H
#define PASH_DIAG_RACES_RUNTIME_RUNTIME_H

#include "diag/races/hooks.h"

#include <stdatomic.h>

#define PASH_EXPORTED __attribute__((visibility("default")))

/* Declares and starts the definition of a function that is known only by its name. */
#define PASH_STAND_IN(result, name, parameters) \
    PASH_EXPORTED result name parameters;       \
    result name parameters

extern PASH_EXPORTED const struct pash_race_hooks *_Atomic PASH_RACE_HOOKS;

static inline const struct pash_race_hooks *pash_race_hooks(void)
{
    /* Pairs with the tool's store, which follows its set-up. */
    return atomic_load_explicit(&PASH_RACE_HOOKS, memory_order_acquire);
}

void pash_race_release(const volatile void *key);
void pash_race_acquire(const volatile void *key);

/* The function that a stand-in hides, from `library` unless one that is loaded has it. */
void *pash_race_find_next(void *_Atomic *found, const char *name, const char *library);

#define PASH_NEXT(name, library)                                                 \
    __extension__({                                                              \
        static void *_Atomic pash_found;                                         \
        (__typeof__(&(name)))pash_race_find_next(&pash_found, #name, (library)); \
    })

#endif
