/* PMIx's inline functions do not pass our strict warnings. */
#ifndef PASH_PMI_PMIX_HEADERS_H
#define PASH_PMI_PMIX_HEADERS_H
#pragma GCC system_header

#include <pmix.h>
#include <pmix_server.h>

#endif
