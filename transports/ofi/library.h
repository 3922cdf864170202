/* libfabric itself, loaded on demand: a one-host job should not pay for it. */
#ifndef PASH_TRANSPORTS_OFI_LIBRARY_H
#define PASH_TRANSPORTS_OFI_LIBRARY_H

#include "util/compiler.h"

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

/* The few entries that are not inline calls through an object. */
struct pash_libfabric {
    __typeof__(fi_getinfo) *getinfo;
    __typeof__(fi_freeinfo) *freeinfo;
    __typeof__(fi_dupinfo) *dupinfo;
    __typeof__(fi_fabric) *fabric;
    __typeof__(fi_strerror) *strerror;
    void *handle;
    uint32_t version;     /* of the loaded library */
    uint32_t api_version; /* to ask for */
};

extern PASH_HIDDEN struct pash_libfabric pash_libfabric;

/* Returns NULL, or why it could not be loaded. It is never unloaded. */
const char *pash_libfabric_load(void);

/* Providers report a lack of descriptors as something else, or not at all. This ends the job,
 * naming the limit, unless `count` more can be opened. A step of start-up needs
 * PASH_STEP_DESCRIPTORS. */
enum { PASH_STEP_DESCRIPTORS = 8 };
void pash_require_descriptors(int count, const char *action);

#endif
