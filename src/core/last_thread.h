/* A process ends when its last thread does, as after pthread_exit in main. The library's threads,
 * and those of PMIx and libfabric, last until exit, and must not keep it alive. */
#ifndef PASH_CORE_LAST_THREAD_H
#define PASH_CORE_LAST_THREAD_H

/* Threads that appear between these two calls, made by one thread, are not the program's. */
void pash_helper_threads_begin(void);
void pash_helper_threads_end(void);

#endif
