/* The text of the PMI-1 wire protocol. These functions accept any input. */
#ifndef PASH_PMI_PMI1_WIRE_H
#define PASH_PMI_PMI1_WIRE_H

#include <stdbool.h>
#include <stddef.h>

/* The inode of a PMI_FD that oshrun offers beside PMIx. The library leaves that socket to MPI. */
#define PASH_PMI1_FOR_MPI_VARIABLE "PASHMINA_PMI1_FOR_MPI"

/* Copies a field of a reply such as "cmd=get_result rc=0 value=00ff". False if it is absent or
 * does not fit. */
bool pash_pmi1_field(const char *reply, const char *name, char *value, size_t capacity);

/* Reads a whole decimal number that fits an int. */
bool pash_pmi1_number(const char *text, int *number);

/* Writes 2 * size digits and a terminator. */
void pash_pmi1_encode(const unsigned char *bytes, size_t size, char *text);

/* False unless `text` is the encoding of exactly `size` bytes. */
bool pash_pmi1_decode(const char *text, unsigned char *bytes, size_t size);

/* Reads PMI_process_mapping, "(vector,(FIRST_HOST,HOSTS,RANKS_EACH),...)", which repeats until it
 * covers `size` ranks, into each rank's host number. */
bool pash_pmi1_mapping(const char *mapping, int size, int *host_of_rank);

#endif
