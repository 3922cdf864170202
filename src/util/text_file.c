#include "util/text_file.h"

#include "util/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *pash_text_normalize(const void *contents, size_t size)
{
    const unsigned char *bytes = contents;
    const bool little = size >= 2 && size % 2 == 0 && memcmp(bytes, "\xFF\xFE", 2) == 0;
    const bool big = size >= 2 && size % 2 == 0 && memcmp(bytes, "\xFE\xFF", 2) == 0;
    const size_t step = little || big ? 2 : 1;
    char *const text = pash_calloc(size + 1, 1);
    char *end = text;
    unsigned previous = 0;

    for (size_t at = 0; at < size; at += step) {
        unsigned code = step == 1 ? bytes[at] : bytes[at + big] | (unsigned)bytes[at + little] << 8;
        if (step == 1 && size - at >= 3 && memcmp(bytes + at, "\xEF\xBB\xBF", 3) == 0) {
            code = 0xFEFF;
            at += 2;
        } else if (step == 1 && size - at >= 2 && memcmp(bytes + at, "\xC2\xA0", 2) == 0) {
            code = ' '; /* a no-break space, pasted from a web page */
            at += 1;
        } else if (code == 0xA0 && step == 2) {
            code = ' ';
        }
        /* Joined files have byte-order marks in the middle. */
        if (code != 0xFEFF && !(code == '\n' && previous == '\r'))
            *end++ = (char)(code == '\r' ? '\n' : code == 0 || code > 0xFF ? 0xFF : code);
        previous = code;
    }
    return text;
}

/* Reads one byte past the limit at most, and none from a regular file that is too large. */
static ssize_t read_bounded(int descriptor, char *bytes)
{
    struct stat file;
    size_t size = 0;

    if (fstat(descriptor, &file) != 0)
        return -1;
    if (file.st_size > PASH_TEXT_FILE_MAX)
        return PASH_TEXT_FILE_MAX + 1;
    while (size <= PASH_TEXT_FILE_MAX) {
        const ssize_t got =
            TEMP_FAILURE_RETRY(read(descriptor, bytes + size, PASH_TEXT_FILE_MAX + 1 - size));
        if (got < 0)
            return -1;
        if (got == 0)
            break;
        size += (size_t)got;
    }
    return (ssize_t)size;
}

char *pash_text_file_read(const char *path)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    char *const bytes = pash_calloc(PASH_TEXT_FILE_MAX + 1, 1);
    const ssize_t size = read_bounded(descriptor, bytes);
    const int error = size > PASH_TEXT_FILE_MAX ? EFBIG : errno;
    char *const text =
        size < 0 || size > PASH_TEXT_FILE_MAX ? NULL : pash_text_normalize(bytes, (size_t)size);

    (void)close(descriptor);
    free(bytes);
    errno = error;
    return text;
}
