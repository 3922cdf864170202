/* The checks that every collective routine makes. A caller names the routine (PASH_CALL) and fills
 * in a description, giving only `local` of each buffer. */
#ifndef PASH_API_COLLECTIVE_ARGUMENTS_H
#define PASH_API_COLLECTIVE_ARGUMENTS_H

#include "api/entry.h"
#include "coll/collective.h"

/* For alltoalls; ends the job if a stride is below 1. */
void pash_describe_strides(struct pash_collective *call, ptrdiff_t dst, ptrdiff_t sst);

/* Checks the root, counts and buffers, and finds the buffers' addresses. A fault ends the job,
 * unless the call is `fallible`: it then gives a SHMEMX_ERR_* code. */
int pash_check_collective(struct pash_collective *call, const struct pash_group *group,
                          bool fallible);

struct pash_address pash_checked_psync(long *psync, const struct pash_pe_set *members);

#endif
