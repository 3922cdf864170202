/* PE 0's thread, which merges the PEs' logs by time and replays them. */
#ifndef PASH_DIAG_RACES_REPLAY_MERGE_H
#define PASH_DIAG_RACES_REPLAY_MERGE_H

/* It starts paused. */
void pash_merge_start(void);
void pash_merge_resume(void);
/* Returns once all that was logged so far has been replayed and reported; it is then paused. */
void pash_merge_drain(void);
/* As the process ends, when other hosts may have gone. */
void pash_merge_stop(void);

#endif
