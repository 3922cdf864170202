/* Standard input for a PE 0 that another launcher starts. Launchers read ahead, which would take
 * the input of the next command, as in a shell's `while read` loop. So the first oshrun sends a
 * copy, a piece at a time, and consumes only what PE 0 is known to have read. */
#ifndef PASH_OSHRUN_INPUT_H
#define PASH_OSHRUN_INPUT_H

#include <stddef.h>

/* In the first oshrun. Returns the launcher's standard input, which the caller closes. */
int pash_input_offer(void);
/* PE 0 has read this many more bytes. */
void pash_input_consume(size_t size);

/* In the oshrun of PE 0. Returns the PE's standard input, which the caller closes. */
int pash_input_relay(void);
/* Posts a PASH_EVENT_INPUT_READ for what the PE has read since the last one, if anything. */
void pash_input_report(void);

#endif
