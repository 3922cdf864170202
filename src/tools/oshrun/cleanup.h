/* If a PE dies while it connects to PMIx, Open MPI 4's daemon hangs or crashes on its way out, and
 * stays behind with its files. So until its PE has connected, the oshrun between the two keeps a
 * detached process ready to clear up. */
#ifndef PASH_TOOLS_OSHRUN_CLEANUP_H
#define PASH_TOOLS_OSHRUN_CLEANUP_H

/* Before any thread or child is started. Does nothing under another launcher. */
void pash_cleanup_start(void);

/* Unless this is called before oshrun ends, that process takes the job to be ending too. */
void pash_cleanup_dismiss(void);

#endif
