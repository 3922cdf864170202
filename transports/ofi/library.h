/* libfabric itself, loaded on demand: a one-host job should not pay for it. */
#ifndef PASH_TRANSPORTS_OFI_LIBRARY_H
#define PASH_TRANSPORTS_OFI_LIBRARY_H

#include "util/compiler.h"

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

/* The few entries that are not inline calls through an object. */
struct pash_ofi_library {
    __typeof__(fi_getinfo) *getinfo;
    __typeof__(fi_freeinfo) *freeinfo;
    __typeof__(fi_dupinfo) *dupinfo;
    __typeof__(fi_fabric) *fabric;
    __typeof__(fi_strerror) *strerror;
    void *handle;
    uint32_t version;     /* of the loaded library */
    uint32_t api_version; /* to ask for */
};

extern PASH_HIDDEN struct pash_ofi_library pash_ofi_library;

/* Returns NULL, or why it could not be loaded. It is never unloaded. */
const char *pash_ofi_library_load(void);

/* What a step of start-up may need. */
enum { PASH_OFI_STEP_DESCRIPTORS = 8 };

#endif
