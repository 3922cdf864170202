#include "diag/json_string.h"

#include <stdint.h>
#include <string.h>

/* The length of the well-formed character of several bytes at `text`, or 0. */
static size_t character_length(const unsigned char *text)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (*text < 0xc0 || *text >= 0xf8)
        return 0;
    const size_t length = *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
    uint32_t code = *text & (0x7fU >> length);

    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    return code >= least[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? length
                                                                                         : 0;
}

void pash_json_string(FILE *out, const char *text)
{
    (void)fputc('"', out);
    for (const unsigned char *at = (const void *)text; *at;) {
        const size_t length = *at < 0x80 ? 1 : character_length(at);
        if (length == 0)
            (void)fputs("\\ufffd", out);
        else if (*at < ' ' || strchr("\"\\<>&\177", *at))
            (void)fprintf(out, "\\u%04x", *at);
        else
            (void)fwrite(at, 1, length, out);
        at += length ? length : 1;
    }
    (void)fputc('"', out);
}
