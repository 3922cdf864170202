/* Text files as people save them. */
#ifndef PASH_UTIL_TEXT_FILE_H
#define PASH_UTIL_TEXT_FILE_H

#include <stddef.h>

enum { PASH_TEXT_FILE_MAX = 16 << 20 };

/* Plain text with \n line ends, from ASCII, UTF-8, or the UTF-16 that PowerShell writes. The caller
 * frees it. */
char *pash_text_normalize(const void *contents, size_t size);
/* The same of a file; or NULL with errno set, to EFBIG if it is too large. */
char *pash_text_file_read(const char *path);

#endif
