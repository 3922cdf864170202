/* The last survey, for people. */
#ifndef PASH_DIAG_STALL_REPORT_H
#define PASH_DIAG_STALL_REPORT_H

/* A line for each place. */
void pash_stall_print(void);

#endif
