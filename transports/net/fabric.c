#include "transports/net/fabric.h"

#include "util/error.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

bool pash_fabric_networks_have(const struct pash_fabric_networks *networks, uint32_t network)
{
    for (size_t i = 0; i < PASH_FABRIC_MOST_NETWORKS; i++)
        if (network && networks->present[i] == network)
            return true;
    return false;
}

void pash_fabric_require_descriptors(int count, const char *action)
{
    const int probe = eventfd(0, EFD_CLOEXEC);
    if (probe < 0 && (errno == EMFILE || errno == ENFILE))
        pash_fatal_errno(action, errno);
    if (probe < 0)
        return;
    if (count > 1)
        pash_fabric_require_descriptors(count - 1, action);
    (void)close(probe);
}
