/* Runs PEs as oshrun's own children, and returns the exit status. */
#ifndef PASH_OSHRUN_SUPERVISOR_H
#define PASH_OSHRUN_SUPERVISOR_H

#include "tools/oshrun/options.h"

/* A whole job on this host, with oshrun as its PMIx server. */
int pash_supervise_job(const struct pash_options *options);

/* The one PE in whose place another launcher started this oshrun. That launcher serves PMIx or
 * PMI-1; we tell the first oshrun what becomes of the PE, which launchers do late or not at all. */
int pash_supervise_pe(const struct pash_options *options);

#endif
