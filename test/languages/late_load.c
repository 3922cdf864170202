/* Loads the library named by argv[1] while other threads write to global variables, as an
 * interpreter's do. Not one of their writes may be lost. Built without oshcc. */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <shmem.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 2 };

static void *library;
static atomic_long counts[THREADS];
static atomic_int stop;
static long global;

static void insist(int holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "failed: %s\n", what);
    _Exit(1);
}

static void *find(const char *name)
{
    void *symbol = dlsym(library, name);

    insist(symbol != NULL, name);
    return symbol;
}

#define CALL(name, ...) ((__typeof__(name) *)find(#name))(__VA_ARGS__)

static void *count(void *counter)
{
    for (long expected = 0; !stop; expected++) {
        insist(atomic_fetch_add((atomic_long *)counter, 1) == expected, "a thread's writes");
        if (expected % 1024 == 0)
            sched_yield();
    }
    /* This thread is older than the library's thread-local variables. */
    CALL(shmem_long_atomic_inc, &global, (CALL(shmem_my_pe) + 1) % CALL(shmem_n_pes));
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    int provided;

    insist(argc == 2, "usage: late_load LIBRARY");
    for (int i = 0; i < THREADS; i++) {
        insist(pthread_create(&threads[i], NULL, count, &counts[i]) == 0, "pthread_create");
        while (counts[i] == 0)
            sched_yield();
    }
    library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    insist(library != NULL, dlerror());
    insist(CALL(shmem_init_thread, SHMEM_THREAD_MULTIPLE, &provided) == 0, "shmem_init_thread");

    const int me = CALL(shmem_my_pe);
    const int npes = CALL(shmem_n_pes);
    long *word = CALL(shmem_calloc, 1, sizeof *word);

    CALL(shmem_long_p, word, me + 1, (me + 1) % npes);
    stop = 1;
    for (int i = 0; i < THREADS; i++)
        insist(pthread_join(threads[i], NULL) == 0, "pthread_join");
    CALL(shmem_barrier_all);
    insist(*word == (me + npes - 1) % npes + 1, "a put to the heap");
    insist(global == THREADS, "atomics on a global variable");
    CALL(shmem_finalize);
    insist(dlclose(library) == 0, "dlclose");
    return 0;
}
