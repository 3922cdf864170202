/* Ending the whole job from one PE, with every PE's output complete. */
#ifndef PASH_CORE_OPS_GLOBAL_EXIT_H
#define PASH_CORE_OPS_GLOBAL_EXIT_H

#include <stdbool.h>

/* On the initializing thread. `close_library` makes every later call of the program's end up in
 * pash_global_exit_join. */
void pash_global_exit_start(void (*close_library)(void));

/* Has every other PE exit with 0, and then exits with the status, which becomes the job's. If
 * another PE was first, it exits with 0 too. A signal handler may call it. */
_Noreturn void pash_global_exit(int status);

/* Whether this PE has called the above or been told of it, and whether it is this thread that runs
 * the exit handlers. */
bool pash_global_exit_begun(void);
bool pash_global_exit_is_mine(void);

/* Once it has begun, for a thread that needs the library: it exits, or stands by. */
_Noreturn void pash_global_exit_join(void);
/* The same for a thread that waits, which may be the library's own. It returns if it need not. */
void pash_global_exit_heed(void);

/* The calling thread has entered exit, or has reached the library's destructor there. */
void pash_global_exit_note_handlers(void);
void pash_global_exit_note_destructor(void);
/* From that destructor, once it has begun: returns when the process may go. */
void pash_global_exit_conclude(void);

#endif
