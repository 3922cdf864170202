/* The two readers of debug information. Each fills in the sources that have no line yet, for the
 * places in the same module as the first. Either may be missing, and then does nothing. */
#ifndef PASH_DIAG_RESOLVERS_H
#define PASH_DIAG_RESOLVERS_H

#include "diag/source.h"

/* Returns false if it found that the module has no debug information, here or in another file. */
bool pash_resolve_with_libdw(const struct pash_place *places, struct pash_source *sources,
                             size_t count);

/* Allocates nothing, so that a crash handler may use it. Gives up at `deadline`. */
void pash_resolve_with_addr2line(const struct pash_place *places, struct pash_source *sources,
                                 size_t count, uint64_t deadline);

/* Of too long a path, the end is kept. */
void pash_source_set(struct pash_source *source, const char *file, unsigned line);

/* Whether the place has a module, and no earlier one has the same. */
bool pash_starts_module(const struct pash_place *places, size_t index);

#endif
