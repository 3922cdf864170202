/* --stdin all on one host. Input is kept in memory, so that each PE may read at its own pace. */
#ifndef PASH_OSHRUN_SHARED_INPUT_H
#define PASH_OSHRUN_SHARED_INPUT_H

/* Returns one more PE's standard input, which the caller closes. */
int pash_shared_input_add(void);

#endif
