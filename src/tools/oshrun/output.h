/* Forwards children's output in whole lines. It has its own thread, so that a slow reader never
 * keeps oshrun from ending a job. */
#ifndef PASH_OSHRUN_OUTPUT_H
#define PASH_OSHRUN_OUTPUT_H

#include "tools/oshrun/roster.h"

struct pash_stream_style {
    const char *label; /* starts each line; may be NULL */
    bool timestamps;
    int file;         /* if above 0, the lines go there */
    bool copies;      /* and to oshrun's own stream too */
    bool prompts;     /* an unfinished line is shown after a pause */
    bool is_terminal; /* the child gets one, rather than a pipe */
    const char *mark; /* lines that carry it are events rather than output; may be NULL */
};

/* `timeout` is that of --timeout. */
void pash_output_start(double timeout);

/* Returns the descriptor that a child should have as `target`, 1 or 2. The caller closes it. */
int pash_output_add(int target, struct pash_stream_style style);

/* Waits a moment for the streams to close by themselves. No more may be added. */
void pash_output_linger(void);

/* Ends the job if its output cannot be written. SIGCHLD comes when it is time to call this. */
void pash_output_judge(struct pash_roster *roster);

/* Why a line could not be written to its file, or 0. */
int pash_output_file_error(void);

/* Waits until all that was written has been forwarded or given up, and answers `signals`
 * meanwhile. Lost output fails the job. */
void pash_output_finish(int signals, struct pash_roster *roster);

#endif
