/* How the user's routines are defined. */
#ifndef PASH_API_ENTRY_H
#define PASH_API_ENTRY_H

#define SHMEMX_PLAIN_PROTOTYPES
#pragma GCC visibility push(default)
#include <pshmemx.h>
#pragma GCC visibility pop

#include "api/type_tables.h"
#include "core/job/job.h"
#include "diag/events.h"
#include "util/error.h"
#include "util/thread.h"

/* Starts the definition of pshmem_X, with shmem_X as its weak alias:
 *     PASH_ROUTINE(int, shmem_my_pe, (void)) { ... } */
#define PASH_ROUTINE(result, name, parameters)                               \
    extern __typeof__(p##name) name __attribute__((weak, alias("p" #name))); \
    result p##name parameters

/* For one with an inlined path, whose speed would otherwise depend on where it happens to fall. */
#define PASH_ALIGNED_ROUTINE(result, name, parameters)                            \
    extern __typeof__(p##name) p##name __attribute__((aligned(PASH_CACHE_LINE))); \
    PASH_ROUTINE(result, name, parameters)

/* Defines shmem_X and shmem_ctx_X with one body, in which `ctx` is the context's handle. */
#define PASH_ROUTINE_PAIR(result, name, parameters, ...)                                      \
    PASH_ALIGNED_ROUTINE(result, shmem_##name, parameters)                                    \
    {                                                                                         \
        shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;                                                  \
        __VA_ARGS__                                                                           \
    }                                                                                         \
    PASH_ALIGNED_ROUTINE(result, shmem_ctx_##name, (shmem_ctx_t ctx, PASH_UNWRAP parameters)) \
    {                                                                                         \
        __VA_ARGS__                                                                           \
    }
#define PASH_UNWRAP(...) __VA_ARGS__

/* Names the routine for messages and reports. It is all that an inlined path pays. */
#define PASH_NAME_CALL() (pash_thread.routine = &__func__[__func__[0] == 'p'])
#define PASH_NOTE_SITE() (pash_thread.site = __builtin_return_address(0))

_Noreturn void pash_fail_uninitialized(void) __attribute__((cold));

PASH_INLINE struct pash_caller *pash_scope_open(void)
{
    if (PASH_UNLIKELY(!atomic_load_explicit(&pash_job.initialized, memory_order_relaxed)))
        pash_fail_uninitialized();
    return pash_calls_are_heard() ? pash_announce_enter() : NULL;
}

PASH_INLINE void pash_scope_close(struct pash_caller *const *caller)
{
    if (PASH_UNLIKELY(*caller))
        pash_announce_leave(*caller);
}

/* Insists on shmem_init, and announces that the routine is entered, and left with the block. */
#define PASH_SCOPE()                                                                          \
    struct pash_caller *const pash_scope __attribute__((cleanup(pash_scope_close), unused)) = \
        pash_scope_open()

/* A cancellation point, as a routine that may have used the network ends. */
PASH_INLINE void pash_allow_cancel(void)
{
    if (pash_job.hosts > 1 && !pash_thread.locks_held)
        pthread_testcancel();
}

/* The first line of a routine. A family of typed routines instead has PASH_CALL(untyped(...)) in
 * each, and PASH_SCOPE() in the untyped function. */
#define PASH_ENTER()  \
    PASH_NAME_CALL(); \
    PASH_NOTE_SITE(); \
    PASH_SCOPE()
#define PASH_CALL(call) (PASH_NAME_CALL(), PASH_NOTE_SITE(), (call))

#endif
