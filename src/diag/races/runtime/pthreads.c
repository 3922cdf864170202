/* POSIX threads, on which C++'s are built. */
#include "diag/races/runtime/runtime.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses):
 * glibc's names are reserved */

#define NEXT(name) PASH_NEXT(name, "libpthread.so.0")

struct start {
    void *(*run)(void *);
    void *argument;
    bool is_followed;
};

static void *run_thread(void *allocated)
{
    const struct start start = *(struct start *)allocated;

    if (start.is_followed)
        pash_race_hooks()->begin(allocated);
    free(allocated);
    return start.run(start.argument);
}

PASH_EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                                 void *(*run)(void *), void *argument)
{
    const struct pash_race_hooks *hooks = pash_race_hooks();
    struct start *start = malloc(sizeof *start);

    if (!start)
        return EAGAIN;
    *start = (struct start){run, argument, false};
    start->is_followed = hooks && hooks->fork(start, NULL);
    const int error = NEXT(pthread_create)(thread, attributes, run_thread, start);
    if (error)
        free(start);
    return error;
}

/* A key is released before the call, and acquired after it unless that failed. */
#define ORDERS(name, parameters, arguments, released, acquired)   \
    PASH_EXPORTED int name parameters                             \
    {                                                             \
        const volatile void *const keys[] = {released, acquired}; \
        if (keys[0])                                              \
            pash_race_release(keys[0]);                           \
        const int result = NEXT(name) arguments;                  \
        if (keys[1] && (result == 0 || keys[0]))                  \
            pash_race_acquire(keys[1]);                           \
        return result;                                            \
    }

#define LOCKS(name, type) ORDERS(name, (type * lock), (lock), NULL, lock)
#define LOCKS_UNTIL(name, type) \
    ORDERS(name, (type * lock, const struct timespec *time), (lock, time), NULL, lock)
#define LOCKS_BY_CLOCK(name, type)                                                                 \
    ORDERS(name, (type * lock, clockid_t clock, const struct timespec *time), (lock, clock, time), \
           NULL, lock)
#define UNLOCKS(name, type) ORDERS(name, (type * lock), (lock), lock, NULL)

/* clang-format off */
ORDERS(pthread_join, (pthread_t thread, void **value), (thread, value), NULL, (void *)thread)
ORDERS(pthread_tryjoin_np, (pthread_t thread, void **value), (thread, value), NULL, (void *)thread)
ORDERS(pthread_timedjoin_np, (pthread_t thread, void **value, const struct timespec *time),
       (thread, value, time), NULL, (void *)thread)
ORDERS(pthread_barrier_wait, (pthread_barrier_t *barrier), (barrier), barrier, barrier)
ORDERS(pthread_cond_wait, (pthread_cond_t *condition, pthread_mutex_t *lock), (condition, lock),
       lock, lock)
ORDERS(pthread_cond_timedwait,
       (pthread_cond_t *condition, pthread_mutex_t *lock, const struct timespec *time),
       (condition, lock, time), lock, lock)
ORDERS(pthread_cond_clockwait,
       (pthread_cond_t *condition, pthread_mutex_t *lock, clockid_t clock,
        const struct timespec *time),
       (condition, lock, clock, time), lock, lock)
LOCKS(pthread_mutex_lock, pthread_mutex_t)
LOCKS(pthread_mutex_trylock, pthread_mutex_t)
LOCKS_UNTIL(pthread_mutex_timedlock, pthread_mutex_t)
LOCKS_BY_CLOCK(pthread_mutex_clocklock, pthread_mutex_t)
UNLOCKS(pthread_mutex_unlock, pthread_mutex_t)
LOCKS(pthread_rwlock_rdlock, pthread_rwlock_t)
LOCKS(pthread_rwlock_tryrdlock, pthread_rwlock_t)
LOCKS_UNTIL(pthread_rwlock_timedrdlock, pthread_rwlock_t)
LOCKS(pthread_rwlock_wrlock, pthread_rwlock_t)
LOCKS(pthread_rwlock_trywrlock, pthread_rwlock_t)
LOCKS_UNTIL(pthread_rwlock_timedwrlock, pthread_rwlock_t)
UNLOCKS(pthread_rwlock_unlock, pthread_rwlock_t)
LOCKS(pthread_spin_lock, pthread_spinlock_t)
LOCKS(pthread_spin_trylock, pthread_spinlock_t)
UNLOCKS(pthread_spin_unlock, pthread_spinlock_t)
LOCKS(sem_wait, sem_t)
LOCKS(sem_trywait, sem_t)
LOCKS_UNTIL(sem_timedwait, sem_t)
UNLOCKS(sem_post, sem_t)
/* clang-format on */

static _Thread_local struct {
    pthread_once_t *control;
    void (*run)(void);
} once;

static void run_once(void)
{
    const pthread_once_t *control = once.control;

    once.run();
    pash_race_release(control);
}

PASH_EXPORTED int pthread_once(pthread_once_t *control, void (*run)(void))
{
    once.control = control;
    once.run = run;
    const int result = NEXT(pthread_once)(control, run_once);
    pash_race_acquire(control);
    return result;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */
