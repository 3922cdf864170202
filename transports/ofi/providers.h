/* The providers that can carry a job, in our order of preference. */
#ifndef PASH_TRANSPORTS_OFI_PROVIDERS_H
#define PASH_TRANSPORTS_OFI_PROVIDERS_H

#include "transports/ofi/library.h"

#include <stdbool.h>

/* A rank is a place in that order. A provider that the user named is the only one. */
unsigned pash_ofi_provider_ranks(void);
/* Its domains on this host, which the caller frees, or NULL. */
struct fi_info *pash_ofi_provider_find(unsigned rank);

/* "verbs;ofi_rxm" has two layers. */
bool pash_ofi_provider_has_layer(const char *provider, const char *layer);
/* Whether it runs over the kernel's sockets. */
bool pash_ofi_provider_uses_sockets(const struct fi_info *info);

/* Calls `visit` for each usable provider and domain, best first. Returns NULL, or why there is
 * none. */
const char *pash_ofi_providers_list(void (*visit)(const char *provider, const char *domain,
                                                  void *argument),
                                    void *argument);
/* For error messages: "net (eth0, lo), sockets (eth0, lo)". */
struct pash_ofi_listing {
    char text[1024];
    const char *provider; /* the last in it */
};
struct pash_ofi_listing pash_ofi_providers_usable(void);

#endif
