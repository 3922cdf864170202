/* The bare machine's two processes and their collectives. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "shmem.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HEAP_BYTES = 16 << 20 };

/* The start of each heap. A value travels in the cache line of its flag. */
struct arrival {
    long epoch;
    long value[2];
};

ptrdiff_t bare_distance[2];
static int me;
static pid_t child;
static char *heap;
static size_t heap_used = 128;
static long epoch;

static void require(int holds, const char *what)
{
    if (!holds) {
        perror(what);
        exit(EXIT_FAILURE);
    }
}

/* Process N takes the Nth of the CPUs that it may use. */
static void pin(void)
{
    cpu_set_t cpus;
    require(sched_getaffinity(0, sizeof cpus, &cpus) == 0, "sched_getaffinity");
    for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus) && seen++ != me)
            CPU_CLR(cpu, &cpus);
    require(sched_setaffinity(0, sizeof cpus, &cpus) == 0, "the bare machine needs two CPUs");
}

void shmem_init(void)
{
    char *const both =
        mmap(NULL, 2 * HEAP_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(both != MAP_FAILED, "mmap");
    child = fork();
    require(child >= 0, "fork");
    me = child == 0;
    if (me == 1)
        require(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0, "prctl");
    heap = both + me * HEAP_BYTES;
    bare_distance[!me] = me ? -HEAP_BYTES : HEAP_BYTES;
    pin();
}

void shmem_finalize(void)
{
    shmem_barrier_all();
    int status = 0;
    if (me == 0)
        require(waitpid(child, &status, 0) == child && status == 0, "the second process");
}

void shmem_global_exit(int status)
{
    if (me == 1)
        kill(getppid(), SIGTERM);
    exit(status);
}

int shmem_my_pe(void)
{
    return me;
}

int shmem_n_pes(void)
{
    return 2;
}

/* A barrier that swaps one value. */
static long exchange(long value)
{
    struct arrival *const mine = (struct arrival *)heap;
    struct arrival *const theirs = bare_at(mine, !me);
    epoch++;
    theirs->value[epoch & 1] = value;
    /* Pairs with the other process's load below. */
    __atomic_store_n(&theirs->epoch, epoch, __ATOMIC_RELEASE);
    while (__atomic_load_n(&mine->epoch, __ATOMIC_ACQUIRE) < epoch)
        bare_pause();
    return mine->value[epoch & 1];
}

void shmem_barrier_all(void)
{
    exchange(0);
}

void *shmem_align(size_t alignment, size_t bytes)
{
    const size_t start = (heap_used + alignment - 1) & ~(alignment - 1);
    if (start + bytes > HEAP_BYTES)
        return NULL;
    heap_used = start + bytes;
    shmem_barrier_all();
    return heap + start;
}

void *shmem_malloc(size_t bytes)
{
    return shmem_align(16, bytes);
}

void shmem_free(void *block)
{
    shmem_barrier_all();
    heap_used = (size_t)((char *)block - heap);
}

/* A ticket lock, since the standard asks for first come, first served. */
struct tickets {
    unsigned next, serving;
};

void shmem_set_lock(long *lock)
{
    struct tickets *const tickets = bare_at(lock, 0);
    const unsigned mine = __atomic_fetch_add(&tickets->next, 1, __ATOMIC_RELAXED);
    while (__atomic_load_n(&tickets->serving, __ATOMIC_ACQUIRE) != mine)
        bare_pause();
}

void shmem_clear_lock(long *lock)
{
    struct tickets *const tickets = bare_at(lock, 0);
    /* Pairs with the load in shmem_set_lock. */
    __atomic_store_n(&tickets->serving, tickets->serving + 1, __ATOMIC_RELEASE);
}

static void add(long *restrict dest, long *restrict other_dest, const long *source,
                const long *other_source, size_t longs)
{
    for (size_t i = 0; i < longs; i++)
        dest[i] = other_dest[i] = source[i] + other_source[i];
}

/* Each process sums a half for both. The count is 1 or even. */
void bare_sum(long *dest, const long *source, size_t longs)
{
    if (longs == 1) {
        *dest = *source + exchange(*source);
        return;
    }
    const size_t half = longs / 2;
    dest += me * half;
    source += me * half;
    shmem_barrier_all();
    add(dest, bare_at(dest, !me), source, bare_at(source, !me), half);
    shmem_barrier_all();
}

/* Each process copies a half. */
void bare_broadcast(long *dest, const long *source, size_t longs)
{
    const size_t half = longs / 2;
    shmem_barrier_all();
    memcpy(bare_at(dest + me * half, 1), bare_at(source + me * half, 0), half * sizeof *dest);
    shmem_barrier_all();
}

void bare_alltoall(long *dest, const long *source, size_t longs)
{
    for (int pe = 0; pe < 2; pe++)
        shmem_putmem(dest + me * longs, source + pe * longs, longs * sizeof *dest, pe);
    shmem_barrier_all();
}
