/* The fuzz targets, on seeded mutations of valid input. */
#include "test/launchers/fuzz.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 50000, ROOM = 128 };

static size_t below(size_t limit)
{
    static unsigned seed = 1;
    return (size_t)rand_r(&seed) % limit;
}

/* Deletes a byte, or inserts a random one or one from elsewhere in the text. */
static size_t mutate(char *text, size_t size)
{
    const size_t at = below(size);
    const char byte = (char)(below(4) ? text[below(size)] : (int)below(256));

    if (below(2)) {
        memmove(text + at, text + at + 1, size - at - 1);
        return size - 1;
    }
    memmove(text + at + 1, text + at, size - at);
    text[at] = byte;
    return size + 1;
}

static void exercise(bool (*target)(const char *, size_t), const char *valid)
{
    int accepted = 0;

    for (int round = 0; round < ROUNDS; round++) {
        char text[ROOM];
        size_t size = (size_t)snprintf(text, sizeof text, "%s", valid);
        for (size_t edits = 1 + below(6); edits; edits--)
            size = mutate(text, size);
        accepted += target(text, size);
    }
    cr_expect(accepted > ROUNDS / 100 && accepted < ROUNDS, "%d were accepted", accepted);
}

Test(launcher_fuzz, host_files)
{
    exercise(fuzz_host_file, "\xEF\xBB\xBFh1 slots=2 # x\r\nme@h-2:3\n\nh1\tmax_slots = 9");
}

Test(launcher_fuzz, pmi1_replies)
{
    exercise(fuzz_pmi1_reply, "cmd=get_result rc=0 value=(vector,(0,2,2),(2,1,1))");
    exercise(fuzz_pmi1_reply, "cmd=get_result value=0123abcdef rc=-1");
}
