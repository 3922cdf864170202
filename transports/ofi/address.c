#include "transports/ofi/address.h"

#include "transports/ofi/buffers.h"
#include "transports/ofi/providers.h"
#include "transports/ofi/sizing.h"
#include "transports/ofi/windows.h"
#include "util/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_GRANTS = 64 };

/* Followed by the endpoint's name, then as many grants as fit. */
struct preamble {
    uint32_t version;
    uint32_t message_size;
    uint16_t name_size;
    uint16_t native_atomics;
    uint32_t rxm_buffer; /* rxm refuses connections from a peer with another */
    char provider[28];
    struct pash_choice choice;
};

static struct preamble own_preamble(void)
{
    struct preamble preamble = {
        .version = PASH_WIRE_VERSION,
        .message_size = (uint32_t)pash_buffers.size,
        .native_atomics = pash_fabric.native_atomics,
        .rxm_buffer = pash_provider_has_layer(pash_fabric.provider, "verbs")
                          ? (uint32_t)pash_sizes.rxm_buffer
                          : 0,
    };
    (void)snprintf(preamble.provider, sizeof preamble.provider, "%s", pash_fabric.provider);
    return preamble;
}

size_t pash_address_write(void *buffer, const struct pash_choice *choice)
{
    struct preamble preamble = own_preamble();
    size_t used = PASH_TRANSPORT_ADDRESS_MAX - sizeof preamble;

    pash_fabric_name((char *)buffer + sizeof preamble, &used);
    preamble.name_size = (uint16_t)used;
    preamble.choice = *choice;
    memcpy(buffer, &preamble, sizeof preamble);
    used += sizeof preamble;
    for (size_t i = 0; i < PASH_FIXED_SEGMENTS && !pash_fabric.pins; i++) {
        struct pash_exposed *exposed = &pash_fixed_exposed[i];
        for (size_t offset = 0; offset < exposed->size;) {
            const struct pash_grant grant = pash_windows_grant(exposed, offset);
            if (used + sizeof grant > PASH_TRANSPORT_ADDRESS_MAX)
                return used;
            memcpy((char *)buffer + used, &grant, sizeof grant);
            used += sizeof grant;
            offset += grant.size;
        }
    }
    return used;
}

static _Noreturn void reject_version(const struct pash_peer_directory *directory, int pe)
{
    pash_fatal("PE %d on %s has another version of Pashmina, or another byte order; install the "
               "same one on every host",
               pe, directory->host_of(pe));
}

size_t pash_address_read(const struct pash_peer_directory *directory, int pe, void *start,
                         size_t bytes)
{
    const uint32_t version = PASH_WIRE_VERSION;
    size_t size = 0;
    const void *published = directory->address_of(pe, &size);

    if (!published || size < bytes || memcmp(published, &version, sizeof version) != 0)
        reject_version(directory, pe);
    memcpy(start, published, bytes);
    return size;
}

struct pash_choice pash_address_choice(const struct pash_peer_directory *directory, int pe)
{
    struct preamble theirs;
    (void)pash_address_read(directory, pe, &theirs, sizeof theirs);
    return theirs.choice;
}

void pash_address_check(const struct pash_peer_directory *directory, int pe)
{
    const struct preamble ours = own_preamble();
    struct preamble theirs;
    const size_t size = pash_address_read(directory, pe, &theirs, sizeof theirs);
    const char *host = directory->host_of(pe);

    if (size < sizeof theirs + theirs.name_size)
        reject_version(directory, pe);
    theirs.provider[sizeof theirs.provider - 1] = '\0';
    if (theirs.native_atomics != ours.native_atomics)
        pash_fatal("SHMEM_OFI_ATOMICS is %s here but %s for PE %d on %s; give every PE the same",
                   ours.native_atomics ? "native" : "cpu", ours.native_atomics ? "cpu" : "native",
                   pe, host);
    if (strcmp(theirs.provider, ours.provider) != 0)
        pash_fatal("the provider is %s here but %s for PE %d on %s; set SHMEM_OFI_PROVIDER to one "
                   "that every host has; usable here: %s",
                   ours.provider, theirs.provider, pe, host, pash_providers_usable());
    if (theirs.message_size != ours.message_size)
        pash_fatal("messages hold %u bytes here but %u for PE %d on %s; give every PE the same "
                   "SHMEM_OFI_BATCH_MEMORY",
                   ours.message_size, theirs.message_size, pe, host);
    if (theirs.rxm_buffer != ours.rxm_buffer)
        pash_fatal(
            "the provider's buffers hold %u bytes here but %u for PE %d on %s; give every PE "
            "the same FI_OFI_RXM_BUFFER_SIZE",
            ours.rxm_buffer, theirs.rxm_buffer, pe, host);
}

void pash_address_warn_of_loopback(const struct pash_peer_directory *directory, int pe, int npes)
{
    const char *stranger = NULL;

    if (!pash_fabric.on_loopback)
        return;
    for (int other = npes - 1; other >= 0; other--)
        if (strcmp(directory->host_of(other), directory->host_of(pe)) != 0)
            stranger = directory->host_of(other);
        else if (other < pe)
            return; /* once for each host */
    if (stranger)
        pash_warn("%s is a loopback interface, which %s is unlikely to reach; bring up the "
                  "network, or choose with SHMEM_OFI_PROVIDER (SHMEM_OFI_DOMAIN): %s",
                  pash_fabric.domain, stranger, pash_providers_usable());
}

fi_addr_t pash_address_resolve(const struct pash_peer_directory *directory, int pe,
                               struct pash_grants *grants)
{
    _Alignas(max_align_t) char name[PASH_TRANSPORT_ADDRESS_MAX] = {0};
    struct preamble preamble;
    struct pash_grant grant;
    size_t size = 0;

    pash_address_check(directory, pe);
    const char *address = directory->address_of(pe, &size);
    memcpy(&preamble, address, sizeof preamble);
    memcpy(name, address + sizeof preamble, pash_min(preamble.name_size, sizeof name));
    for (size_t at = sizeof preamble + preamble.name_size; at + sizeof grant <= size;
         at += sizeof grant) {
        memcpy(&grant, address + at, sizeof grant);
        pash_grants_add(grants, &grant);
    }
    return pash_fabric_insert(name, pe);
}

const struct pash_grant *pash_grants_find(const struct pash_grants *grants,
                                          struct pash_address address)
{
    for (unsigned i = 0; i < grants->count; i++)
        if (pash_grant_covers(&grants->known[i], address))
            return &grants->known[i];
    return NULL;
}

void pash_grants_add(struct pash_grants *grants, const struct pash_grant *grant)
{
    if (grant->flags & (PASH_GRANT_LEASED | PASH_GRANT_ONCE) ||
        pash_grants_find(grants, (struct pash_address){grant->segment, grant->offset}))
        return;
    if (grants->count == MOST_GRANTS) {
        grants->known[grants->next_evicted++ % MOST_GRANTS] = *grant;
        return;
    }
    struct pash_grant *grown = realloc(grants->known, (grants->count + 1) * sizeof *grown);
    if (grown) { /* it is only a cache */
        grants->known = grown;
        grants->known[grants->count++] = *grant;
    }
}
