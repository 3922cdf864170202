/* Many cases in one job, since starting a job across hosts is slow. All PEs run each case. */
#ifndef TEST_API_CASES_H
#define TEST_API_CASES_H

#include "check.h"

#include <stdbool.h>

/* Runs three times: take() gives heap memory, then static data, then each in turn. */
#define CASE(name) DEFINE_CASE(name, true)
/* Runs once. */
#define CASE_ONCE(name) DEFINE_CASE(name, false)

#define DEFINE_CASE(name, everywhere)                              \
    static void name(void);                                        \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        add_case(__FILE__, #name, name, everywhere);               \
    }                                                              \
    static void name(void)

void add_case(const char *file, const char *name, void (*body)(void), bool everywhere);

/* The PEs stand in a ring. */
extern int me, npes, left, right, last;
/* All PEs in reverse order, and a context on that team: whatever forgets to translate fails. */
extern shmem_team_t reversed_team;
extern shmem_ctx_t reversed_ctx;

static inline int reversed(int pe)
{
    return last - pe;
}

/* Symmetric memory until the end of the case, already zero on every PE. It does not synchronise,
 * but all PEs must ask alike. */
void *take(size_t bytes);
#define TAKE(type, count) ((type *)take(sizeof(type) * (size_t)(count)))

/* An initialised pSync. Synchronises all PEs. */
long *take_psync(size_t count);

/* Bytes that depend on `seed` and on their position. */
void fill_bytes(void *bytes, size_t count, uint64_t seed);
bool has_bytes(const void *bytes, size_t count, uint64_t seed);
bool is_zero(const void *bytes, size_t count);

/* Lets the other PEs run ahead. No case needs it to pass: it makes a fault likelier to show. */
void dawdle(void);

#endif
