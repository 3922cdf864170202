/* The bare machine: just the calls that standard.c makes, inline and unchecked, for two processes
 * on shared pages. The program starts its own second process. It is a floor, not a library. */
#ifndef BENCH_BARE
#define BENCH_BARE

#include <stddef.h>
#include <string.h>

enum {
    SHMEM_CMP_EQ,
    SHMEM_THREAD_SINGLE = 0,
    SHMEM_THREAD_MULTIPLE,
    SHMEM_SYNC_VALUE = 0,
    SHMEM_ALLTOALL_SYNC_SIZE = 1,
    SHMEM_BARRIER_SYNC_SIZE = 1,
    SHMEM_BCAST_SYNC_SIZE = 1,
    SHMEM_REDUCE_SYNC_SIZE = 1,
    SHMEM_REDUCE_MIN_WRKDATA_SIZE = 1,
};

/* From an address in this process's heap to the same place in each process's. */
extern ptrdiff_t bare_distance[2];

void shmem_init(void);
void shmem_finalize(void);
void shmem_global_exit(int status);
int shmem_my_pe(void);
int shmem_n_pes(void);
void *shmem_align(size_t alignment, size_t bytes);
void *shmem_malloc(size_t bytes);
/* Only the newest block can be freed. */
void shmem_free(void *block);
void shmem_barrier_all(void);
void shmem_set_lock(long *lock);
void shmem_clear_lock(long *lock);
void bare_sum(long *dest, const long *source, size_t longs);
void bare_broadcast(long *dest, const long *source, size_t longs);
void bare_alltoall(long *dest, const long *source, size_t longs);

#define shmem_init_thread(requested, provided) (shmem_init(), *(provided) = SHMEM_THREAD_SINGLE)

/* The active set is always both processes, and the root is 0. */
#define shmem_long_sum_to_all(dest, source, longs, start, stride, size, work, sync) \
    ((void)(sync), bare_sum(dest, source, longs))
#define shmem_broadcast64(dest, source, longs, ...) bare_broadcast(dest, source, longs)
#define shmem_alltoall64(dest, source, longs, start, stride, size, sync) \
    ((void)(sync), bare_alltoall(dest, source, longs))

static inline void *bare_at(const void *address, int pe)
{
    return (char *)address + bare_distance[pe];
}

static inline void bare_pause(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
}

/* Pairs with the acquiring load of whichever wait or barrier follows on the other side. */
static inline void shmem_quiet(void)
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

static inline void shmem_long_p(long *dest, long value, int pe)
{
    *(volatile long *)bare_at(dest, pe) = value;
}

static inline void shmem_double_p(double *dest, double value, int pe)
{
    *(volatile double *)bare_at(dest, pe) = value;
}

static inline long shmem_long_g(const long *source, int pe)
{
    return *(volatile long *)bare_at(source, pe);
}

static inline void shmem_putmem(void *dest, const void *source, size_t bytes, int pe)
{
    memcpy(bare_at(dest, pe), source, bytes);
}

static inline void shmem_getmem(void *dest, const void *source, size_t bytes, int pe)
{
    memcpy(dest, bare_at(source, pe), bytes);
}

static inline void shmem_long_get_nbi(long *dest, const long *source, size_t longs, int pe)
{
    shmem_getmem(dest, source, longs * sizeof *dest, pe);
}

static inline void shmem_long_iput(long *dest, const long *source, ptrdiff_t dest_stride,
                                   ptrdiff_t source_stride, size_t longs, int pe)
{
    long *const remote = bare_at(dest, pe);
    for (ptrdiff_t i = 0; i < (ptrdiff_t)longs; i++)
        remote[i * dest_stride] = source[i * source_stride];
}

static inline long shmem_long_atomic_fetch_add(long *dest, long value, int pe)
{
    return __atomic_fetch_add((long *)bare_at(dest, pe), value, __ATOMIC_RELAXED);
}

static inline void shmem_long_atomic_add(long *dest, long value, int pe)
{
    shmem_long_atomic_fetch_add(dest, value, pe);
}

static inline void shmem_long_wait_until(const long *word, int equal, long value)
{
    (void)equal;
    while (__atomic_load_n(word, __ATOMIC_ACQUIRE) != value)
        bare_pause();
}

#endif
