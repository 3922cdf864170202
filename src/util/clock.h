/* Monotonic time, in nanoseconds. */
#ifndef PASH_UTIL_CLOCK_H
#define PASH_UTIL_CLOCK_H

#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define PASH_MICROSECOND UINT64_C(1000)
#define PASH_MILLISECOND UINT64_C(1000000)
#define PASH_SECOND UINT64_C(1000000000)

static inline uint64_t pash_now(void)
{
    struct timespec now = {0, 0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now); /* cannot fail for this clock */
    return (uint64_t)now.tv_sec * PASH_SECOND + (uint64_t)now.tv_nsec;
}

static inline struct timespec pash_timespec(uint64_t duration)
{
    return (struct timespec){(time_t)(duration / PASH_SECOND), (long)(duration % PASH_SECOND)};
}

/* A signal may cut it short. It is no cancellation point. */
static inline void pash_sleep(uint64_t duration)
{
    const struct timespec time = pash_timespec(duration);
    (void)syscall(SYS_nanosleep, &time, NULL);
}

#endif
