/* Between libpashmina-races, which a program built with oshcc --races calls, and the tool. The tool
 * finds PASH_RACE_HOOKS by name and points it at its table; until then the program runs plainly. */
#ifndef PASH_DIAG_RACES_HOOKS_H
#define PASH_DIAG_RACES_HOOKS_H

#include <stdbool.h>
#include <stddef.h>

#define PASH_RACE_HOOKS pashmina_race_hooks_1

enum pash_touch {
    PASH_TOUCH_LOADS = 1,
    PASH_TOUCH_STORES = 2,
    PASH_TOUCH_VOLATILE = 4,
    PASH_TOUCH_ATOMIC = 8,
};

struct pash_race_hooks {
    /* Before a load or store; `how` has bits of enum pash_touch. */
    void (*touch)(const volatile void *address, size_t bytes, unsigned how, const void *site);
    /* What a thread did before a release of some key precedes what follows a later acquire. */
    void (*release)(const volatile void *key);
    void (*acquire)(const volatile void *key);
    /* A release for threads that are about to begin; false if the caller is not the program's. The
     * caller's stack from `shared_frame` up, unless that is NULL, is then theirs too. */
    bool (*fork)(const void *key, const void *shared_frame);
    void (*begin)(const void *key);
    /* Threads may be ordered in a way that is not seen: from now on they count as one. */
    void (*merge_threads)(void);
};

#endif
