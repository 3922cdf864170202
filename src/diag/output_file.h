/* The files that a tool has PE 0 write as the job ends. */
#ifndef PASH_DIAG_OUTPUT_FILE_H
#define PASH_DIAG_OUTPUT_FILE_H

#include <stdbool.h>
#include <stdio.h>

struct pash_output_kind {
    const char *noun; /* also oshrun's flag */
    const char *setting;
};

/* An absolute path, since the program may change its directory. Ends the job at once if the file
 * could not be written later. */
char *pash_output_path(const struct pash_output_kind *kind, const char *name);
/* A device, a pipe, or the program's own output. */
bool pash_output_is_stream(const char *path);
/* Warns, and returns false, if it fails. */
bool pash_output_write(const struct pash_output_kind *kind, const char *path,
                       void (*fill)(void *subject, FILE *out), void *subject);

#endif
