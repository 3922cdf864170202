#include "util/streams.h"

#include "util/clock.h"

#include <stdbool.h>
#include <stdio.h>

/* Null unless the program has those languages' libraries. The names are the C++ ABI's. */
#define OF_THE_PROGRAM(name) __asm__(name) __attribute__((weak, visibility("default")))
extern void *gnu_cout OF_THE_PROGRAM("_ZSt4cout");
extern void *gnu_clog OF_THE_PROGRAM("_ZSt4clog");
extern void *gnu_wcout OF_THE_PROGRAM("_ZSt5wcout");
void *gnu_flush(void *stream) OF_THE_PROGRAM("_ZNSo5flushEv");
void *gnu_wide_flush(void *stream)
    OF_THE_PROGRAM("_ZNSt13basic_ostreamIwSt11char_traitsIwEE5flushEv");
void gfortran_flush(const int *unit) OF_THE_PROGRAM("_gfortran_flush_i4");

/* A stream that was never constructed has no table of virtual functions. */
static void flush_cxx(void *(*flush)(void *stream), void **stream)
{
    if (flush && stream && *stream)
        (void)flush(stream);
}

/* So that a line that is being printed is not written twice. */
static bool take_stdout(void)
{
    for (int tries = 0; tries < 200; tries++) {
        if (ftrylockfile(stdout) == 0)
            return true;
        pash_sleep(50 * PASH_MICROSECOND);
    }
    return false;
}

void pash_flush_stdout(void)
{
    if (!take_stdout())
        return;
    (void)fflush(stdout);
    funlockfile(stdout);
}

void pash_flush_streams(void)
{
    flush_cxx(gnu_flush, &gnu_cout);
    flush_cxx(gnu_flush, &gnu_clog);
    flush_cxx(gnu_wide_flush, &gnu_wcout);
    /* In glibc this flushes every stream and closes none. Unlike fflush(NULL), it does not wait for
     * a thread that is blocked reading one. */
    const bool has_stdout = take_stdout();
    (void)fcloseall();
    if (has_stdout)
        funlockfile(stdout);
    if (gfortran_flush)
        gfortran_flush(NULL);
}
