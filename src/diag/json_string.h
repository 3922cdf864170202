/* Names from the program, in JSON. Write errors stay in the stream. */
#ifndef PASH_DIAG_JSON_STRING_H
#define PASH_DIAG_JSON_STRING_H

#include <stdio.h>

/* Any bytes, as a string that is also safe inside an HTML script element. Those that are not UTF-8
 * become U+FFFD. */
void pash_json_string(FILE *out, const char *text);

#endif
