/* Ending the whole job from one PE, with every PE's C streams flushed. */
#ifndef PASH_CORE_GLOBAL_EXIT_H
#define PASH_CORE_GLOBAL_EXIT_H

#include <stdbool.h>

/* Gives the service thread the duty of obeying. */
void pash_global_exit_start(void);

/* Returns once the other PEs have flushed and are exiting with 0, so that the caller's own exit
 * gives the job its status. If another PE was first, it does not return. */
void pash_global_exit(int status);

/* Whether this PE, or this very thread, has called the above. */
bool pash_global_exit_begun(void);
bool pash_global_exit_is_mine(void);

/* For the calling thread, if an exit handler needs the library again: exits at once. */
_Noreturn void pash_global_exit_finish(void);
/* For any other thread that needs it, or exits: leaves the caller a moment, then does the same. */
_Noreturn void pash_global_exit_stand_by(void);

#endif
