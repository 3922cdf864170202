/* Checks for launched test programs. A failed check prints one line and ends its PE with status
 * 1, which ends the job. */
#ifndef TEST_CHECK_H
#define TEST_CHECK_H

#include <shmem.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* CHECK_THAT(condition, format, ...) says what went wrong in the caller's words. */
#define CHECK_THAT(condition, ...) \
    ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, __VA_ARGS__))
#define CHECK(condition) CHECK_THAT(condition, "%s", #condition)
/* For integers; each side is evaluated once. */
#define CHECK_EQ(got, wanted) \
    check_equal(__FILE__, __LINE__, #got, (long long)(got), (long long)(wanted))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

__attribute__((noreturn, format(printf, 3, 4))) static inline void
check_failed(const char *file, int line, const char *format, ...)
{
    char message[512];
    int initialized;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    shmem_query_initialized(&initialized);
    fprintf(stderr, "%s:%d: check failed on PE %d: %s\n", file, line,
            initialized ? shmem_my_pe() : -1, message);
    fflush(NULL);
    _exit(1); /* an exit handler might wait for the other PEs */
}

static inline void check_equal(const char *file, int line, const char *text, long long got,
                               long long wanted)
{
    if (got != wanted)
        check_failed(file, line, "%s is %lld, not %lld", text, got, wanted);
}

/* The next number of a seeded sequence (SplitMix64), the same on every PE and platform. */
static inline uint64_t check_random(uint64_t *state)
{
    uint64_t z = *state += 0x9e3779b97f4a7c15U;

    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

#endif
