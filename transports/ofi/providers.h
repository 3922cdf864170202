/* Choosing a provider and a network device. */
#ifndef PASH_TRANSPORTS_OFI_PROVIDERS_H
#define PASH_TRANSPORTS_OFI_PROVIDERS_H

#include "transports/ofi/library.h"

#include <stdbool.h>

/* By the settings, or ends the job. The caller frees it. */
struct fi_info *pash_provider_choose(int local_rank);

/* Whether it runs over the kernel's sockets. */
bool pash_provider_uses_sockets(const struct fi_info *info);
bool pash_provider_is_on_loopback(const struct fi_info *info);

/* For error messages: "net (eth0, lo), sockets (eth0, lo)", in a static buffer. */
const char *pash_providers_usable(void);

#endif
