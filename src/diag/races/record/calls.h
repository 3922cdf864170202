/* Turns the library's events into records. */
#ifndef PASH_DIAG_RACES_RECORD_CALLS_H
#define PASH_DIAG_RACES_RECORD_CALLS_H

void pash_race_calls_listen(void);

#endif
