/* Saving what the program has written, when it will not get to exit in good order. */
#ifndef PASH_UTIL_STREAMS_H
#define PASH_UTIL_STREAMS_H

/* C's standard output, unless another thread keeps it locked. */
void pash_flush_stdout(void);

/* Every C stream, C++'s standard ones, and gfortran's units. It may wait for ever on a unit that is
 * in use or a pipe that is full, so the caller needs a watchdog. */
void pash_flush_streams(void);

#endif
