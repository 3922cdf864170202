/* From addresses in the program's code to its source files. */
#ifndef PASH_DIAG_SOURCE_H
#define PASH_DIAG_SOURCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An instruction, in terms that mean the same in another process. */
struct pash_place {
    uint64_t offset;
    char module[312]; /* the path of the executable or library; "" if unknown */
};

struct pash_source {
    char function[160]; /* "" if unknown */
    char file[312];     /* likewise */
    unsigned line;
};

enum { PASH_POSITION_SIZE = 160 };

/* Safe in a signal handler. */
void pash_place_at(const void *instruction, struct pash_place *place);
/* Of the call that returns to `site`, which may be NULL. */
void pash_place_of_call(const void *site, struct pash_place *place);
int pash_place_compare(const struct pash_place *left, const struct pash_place *right);

/* Fills in zeroed sources with libdw or else addr2line, as far as those can. */
void pash_sources_find(const struct pash_place *places, struct pash_source *sources, size_t count);

/* "file.c:12", or else "program+0x1234", or else "". */
void pash_position(const struct pash_place *place, const struct pash_source *source, char *text,
                   size_t size);
/* All of the above for one place or call, as " at file.c:12" or "". Returns `text`. */
const char *pash_at_place(const struct pash_place *place, char text[PASH_POSITION_SIZE]);
const char *pash_at_call(const void *site, char text[PASH_POSITION_SIZE]);

/* For pash_messages_on_site. */
void pash_describe_site(const void *site, char *text, size_t size);

#endif
