/* Ending the whole job from one PE, with every PE's C streams flushed. */
#ifndef PASH_CORE_GLOBAL_EXIT_H
#define PASH_CORE_GLOBAL_EXIT_H

#include <stdbool.h>

/* Gives the service thread the duty of obeying. */
void pash_global_exit_start(void);

/* Returns once the other PEs have flushed and are exiting with 0, so that the caller's own exit
 * gives the job its status. If another PE was first, it does not return. */
void pash_global_exit(int status);

/* Whether this PE has called the above. */
bool pash_global_exit_begun(void);

/* For a library call after that, as from an exit handler: ends this thread's part at once. */
_Noreturn void pash_global_exit_finish(void);

#endif
