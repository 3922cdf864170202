/* A test program is a list of cases. It runs those named on its command line, or else all that are
 * not marked `by_name`. */
#ifndef TEST_SHMEMX_CASES_H
#define TEST_SHMEMX_CASES_H

#include "check.h"

#include <shmemx.h>
#include <stdbool.h>

#define OK(call) CHECK_EQ(call, 0)
#define CTX SHMEM_CTX_DEFAULT
#define MIB ((size_t)1 << 20)
/* clang-format off */
#define CASE(function) {#function, function, false}
#define CASE_BY_NAME(function) {#function, function, true}
/* clang-format on */

struct test_case {
    const char *name;
    void (*run)(void);
    bool by_name;
};

static int me, npes, next, previous;

/* A PE's pattern is this noise, which has no zeros, from a place of its own on. The length is a
 * prime, so that a misplaced block shows. */
enum { PERIOD = 65521 };
static unsigned char noise[2 * PERIOD];

static inline const unsigned char *pattern(int pe)
{
    return noise + (size_t)pe * 257 % PERIOD;
}

static inline size_t period_at(size_t at, size_t size)
{
    return size - at < PERIOD ? size - at : PERIOD;
}

static inline void fill(void *bytes, size_t size, int pe)
{
    for (size_t at = 0; at < size; at += PERIOD)
        memcpy((char *)bytes + at, pattern(pe), period_at(at, size));
}

/* New memory, with the PE's pattern. */
static inline unsigned char *filled(size_t size, int pe)
{
    unsigned char *bytes = malloc(size);
    CHECK(bytes);
    fill(bytes, size, pe);
    return bytes;
}

static inline bool has_pattern(const void *bytes, size_t size, int pe)
{
    for (size_t at = 0; at < size; at += PERIOD)
        if (memcmp((const char *)bytes + at, pattern(pe), period_at(at, size)) != 0)
            return false;
    return true;
}

static inline bool is_all(const void *bytes, size_t size, unsigned char value)
{
    const unsigned char *first = bytes;
    return *first == value && memcmp(first, first + 1, size - 1) == 0;
}

/* The error of an operation, be it from the call or from its request. */
static inline int outcome(int started, shmemx_req_h *req)
{
    return started ? started : shmemx_req_wait(req);
}

static inline int run_cases(const struct test_case *cases, size_t count, int argc, char **argv)
{
    int provided = 0;
    int ran = 0;
    uint64_t seed = 1;
    for (size_t i = 0; i < PERIOD; i++)
        noise[i] = noise[PERIOD + i] = (unsigned char)(1 + check_random(&seed) % 255);
    OK(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided));
    me = shmem_my_pe();
    npes = shmem_n_pes();
    next = (me + 1) % npes;
    previous = (me + npes - 1) % npes;
    for (size_t i = 0; i < count; i++) {
        bool wanted = argc == 1 && !cases[i].by_name;
        for (int word = 1; word < argc; word++)
            wanted |= strcmp(argv[word], cases[i].name) == 0;
        if (wanted) {
            cases[i].run();
            shmem_barrier_all();
            ran++;
        }
    }
    CHECK_THAT(argc == 1 || ran == argc - 1, "no such case");
    shmem_finalize();
    return 0;
}

#endif
