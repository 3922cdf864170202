/* PMIx exits, or blames the launcher, when it runs out of descriptors or memory as it starts. */
#ifndef PASH_DIAG_HEADROOM_H
#define PASH_DIAG_HEADROOM_H

/* Ends the job, naming the limit to raise, if this process has too little of either to start. */
void pash_headroom_check(void);

#endif
