/* Loads, stores, atomics and copies. */
#include "diag/races/runtime/runtime.h"

#include <stdint.h>
#include <string.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses,readability-non-const-parameter):
 * the compilers' names and types */

#define TOUCH(address, bytes, how)                                          \
    do {                                                                    \
        const struct pash_race_hooks *hooks = pash_race_hooks();            \
        if (hooks)                                                          \
            hooks->touch(address, bytes, how, __builtin_return_address(0)); \
    } while (0)

enum {
    LOADS = PASH_TOUCH_LOADS,
    STORES = PASH_TOUCH_STORES,
    VOLATILE = PASH_TOUCH_VOLATILE,
    ATOMIC = PASH_TOUCH_ATOMIC,
};

#define ACCESS(name, bytes, how)                        \
    PASH_STAND_IN(void, __tsan_##name, (void *address)) \
    {                                                   \
        TOUCH(address, bytes, how);                     \
    }

#define ACCESSES(prefix, bytes)                                   \
    ACCESS(prefix##read##bytes, bytes, LOADS)                     \
    ACCESS(prefix##write##bytes, bytes, STORES)                   \
    ACCESS(prefix##read_write##bytes, bytes, STORES)              \
    ACCESS(prefix##volatile_read##bytes, bytes, LOADS | VOLATILE) \
    ACCESS(prefix##volatile_write##bytes, bytes, STORES | VOLATILE)

#define SIZE(bytes) ACCESSES(, bytes) ACCESSES(unaligned_, bytes)
SIZE(1)
SIZE(2)
SIZE(4)
SIZE(8)
SIZE(16)
ACCESS(vptr_read, sizeof(void *), LOADS)
ACCESS(vptr_update, sizeof(void *), STORES)

PASH_STAND_IN(void, __tsan_read_range, (void *address, size_t bytes))
{
    TOUCH(address, bytes, LOADS);
}

PASH_STAND_IN(void, __tsan_write_range, (void *address, size_t bytes))
{
    TOUCH(address, bytes, STORES);
}

#define IGNORED(name) \
    PASH_STAND_IN(void, __tsan_##name, (void)) {}
IGNORED(init)
IGNORED(func_entry)
IGNORED(func_exit)
IGNORED(ignore_thread_begin)
IGNORED(ignore_thread_end)

/* Each is sequentially consistent, whatever order was asked for. */
#define UPDATE(bits, name, builtin)                                                                \
    PASH_STAND_IN(word##bits, __tsan_atomic##bits##_##name, (word##bits * word, word##bits value)) \
    {                                                                                              \
        TOUCH(word, sizeof *word, ATOMIC | LOADS | STORES);                                        \
        return builtin(word, value, __ATOMIC_SEQ_CST);                                             \
    }

#define COMPARE(bits, name)                                                              \
    PASH_STAND_IN(int, __tsan_atomic##bits##_compare_exchange_##name,                    \
                  (word##bits * word, word##bits * expected, word##bits value))          \
    {                                                                                    \
        TOUCH(word, sizeof *word, ATOMIC | LOADS | STORES);                              \
        const word##bits wanted = *expected;                                             \
        return (*expected = __sync_val_compare_and_swap(word, wanted, value)) == wanted; \
    }

#define ATOMICS(bits)                                                                       \
    typedef uint##bits##_t word##bits;                                                      \
    PASH_STAND_IN(word##bits, __tsan_atomic##bits##_load, (const word##bits *word))         \
    {                                                                                       \
        TOUCH(word, sizeof *word, ATOMIC | LOADS);                                          \
        return __atomic_load_n(word, __ATOMIC_SEQ_CST);                                     \
    }                                                                                       \
    PASH_STAND_IN(void, __tsan_atomic##bits##_store, (word##bits * word, word##bits value)) \
    {                                                                                       \
        TOUCH(word, sizeof *word, ATOMIC | STORES);                                         \
        __atomic_store_n(word, value, __ATOMIC_SEQ_CST);                                    \
    }                                                                                       \
    PASH_STAND_IN(word##bits, __tsan_atomic##bits##_compare_exchange_val,                   \
                  (word##bits * word, word##bits expected, word##bits value))               \
    {                                                                                       \
        TOUCH(word, sizeof *word, ATOMIC | LOADS | STORES);                                 \
        return __sync_val_compare_and_swap(word, expected, value);                          \
    }                                                                                       \
    COMPARE(bits, strong)                                                                   \
    COMPARE(bits, weak)                                                                     \
    UPDATE(bits, exchange, __atomic_exchange_n)                                             \
    UPDATE(bits, fetch_add, __atomic_fetch_add)                                             \
    UPDATE(bits, fetch_sub, __atomic_fetch_sub)                                             \
    UPDATE(bits, fetch_and, __atomic_fetch_and)                                             \
    UPDATE(bits, fetch_or, __atomic_fetch_or)                                               \
    UPDATE(bits, fetch_xor, __atomic_fetch_xor)                                             \
    UPDATE(bits, fetch_nand, __atomic_fetch_nand)

ATOMICS(8)
ATOMICS(16)
ATOMICS(32)
ATOMICS(64)

PASH_STAND_IN(void, __tsan_atomic_thread_fence, (void))
{
    atomic_thread_fence(memory_order_seq_cst);
}

IGNORED(atomic_signal_fence)

/* The linker's --wrap sends the program's own calls here; later versions of clang call directly. */
#define COPY(name, function)                                                    \
    PASH_STAND_IN(void *, name, (void *dest, const void *source, size_t bytes)) \
    {                                                                           \
        TOUCH(source, bytes, LOADS);                                            \
        TOUCH(dest, bytes, STORES);                                             \
        return function(dest, source, bytes);                                   \
    }

#define COPIES(prefix)                                                          \
    COPY(prefix##memcpy, memcpy)                                                \
    COPY(prefix##memmove, memmove)                                              \
    PASH_STAND_IN(void *, prefix##memset, (void *dest, int byte, size_t bytes)) \
    {                                                                           \
        TOUCH(dest, bytes, STORES);                                             \
        return memset(dest, byte, bytes);                                       \
    }

COPIES(__wrap_)
COPIES(__tsan_)

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses,readability-non-const-parameter)
 */
