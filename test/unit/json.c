#include "diag/json_string.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static void expect_json(const char *text, const char *wanted)
{
    char *written = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&written, &size);

    cr_assert_not_null(out);
    pash_json_string(out, text);
    cr_assert_eq(fclose(out), 0);
    cr_expect_str_eq(written, wanted);
    free(written);
}

Test(json, keeps_text)
{
    expect_json("", "\"\"");
    expect_json("a/\xc3\xa9\xe2\x82\xac\xf0\x9f\x90\x90",
                "\"a/\xc3\xa9\xe2\x82\xac\xf0\x9f\x90\x90\"");
}

Test(json, escapes_what_could_end_a_string_or_script)
{
    expect_json("\"\\\n</", "\"\\u0022\\u005c\\u000a\\u003c/\"");
}

Test(json, replaces_what_is_not_utf8)
{
    expect_json("\xff-\x80", "\"\\ufffd-\\ufffd\"");
    expect_json("\xe2\x82", "\"\\ufffd\\ufffd\"");            /* cut short */
    expect_json("\xc0\xbc", "\"\\ufffd\\ufffd\"");            /* an overlong "<" */
    expect_json("\xed\xa0\x80", "\"\\ufffd\\ufffd\\ufffd\""); /* a surrogate */
}
