/* Forwards children's output in whole lines. It has its own thread, so that a slow reader never
 * keeps oshrun from ending a job. */
#ifndef PASH_OSHRUN_OUTPUT_H
#define PASH_OSHRUN_OUTPUT_H

#include <stdbool.h>

struct pash_stream_style {
    int tag;          /* the PE to name on each line, or -1 */
    bool prompts;     /* an unfinished line is shown after a pause */
    const char *mark; /* lines that carry it are events rather than output; may be NULL */
};

void pash_output_start(void);

/* Returns the descriptor that a child should have as `target`, 1 or 2. The caller closes it. */
int pash_output_add(int target, struct pash_stream_style style);

/* Waits a moment for the streams to close by themselves. No more may be added. */
void pash_output_linger(void);

/* Waits until all that was written has been forwarded, or `signals` brings an order to end.
 * Returns false, having said why, if output was lost. */
bool pash_output_finish(int signals);

#endif
