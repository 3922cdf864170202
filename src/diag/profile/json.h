/* The profile as JSON; docs/debugging.md lists the fields. Write errors stay in the stream. */
#ifndef PASH_DIAG_PROFILE_JSON_H
#define PASH_DIAG_PROFILE_JSON_H

#include <stdio.h>

struct pash_profile;
void pash_profile_write_json(const struct pash_profile *profile, FILE *out);

#endif
