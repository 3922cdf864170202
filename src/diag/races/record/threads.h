/* The program's threads: their loads and stores, and what orders them among each other. A program
 * that was not built for the tool shows neither, and its threads count as one. */
#ifndef PASH_DIAG_RACES_RECORD_THREADS_H
#define PASH_DIAG_RACES_RECORD_THREADS_H

#include "diag/races/log.h"

void pash_race_threads_start(void);
/* Between an init and its finalize. */
void pash_race_threads_record(bool is_on);

/* Around the library's routines, whose own loads, stores and locks are not the program's. */
void pash_race_thread_enter(void);
void pash_race_thread_leave(void);

/* Whether the calling thread is in such a routine, and the tool is on. */
bool pash_race_thread_is_recording(void);
/* Logs these for the calling thread, behind its loads and stores so far. */
void pash_race_thread_log(struct pash_record *records, size_t count);
/* Outside such a routine: logs its loads and stores so far. */
void pash_race_thread_flush(void);
/* As pash_log_site. */
uint32_t pash_race_thread_site(const void *return_address, const char *routine);

#endif
