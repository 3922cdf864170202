#include "transports/net/address.h"

#include "transports/net/grants.h"
#include "transports/net/windows.h"
#include "util/error.h"

#include <string.h>

enum { MOST_BYTES = PASH_TRANSPORT_ADDRESS_MAX };
/* Every host keeps every address, so a long one is not made longer: its grants are asked for. */
enum { MOST_BYTES_WITH_GRANTS = 768 };

void pash_net_address_publish(struct pash_net *net, const struct pash_fabric_start *start,
                              unsigned cause)
{
    _Alignas(max_align_t) char address[MOST_BYTES] = {0};
    uint64_t words[MOST_BYTES / 8];
    struct pash_net_preamble preamble = {PASH_WIRE_VERSION,
                                         (uint32_t)net->buffers.size,
                                         .native_atomics = net->fabric->native_atomics,
                                         .provider = (uint16_t)start->provider,
                                         .cause = (uint16_t)cause,
                                         .wants_spare = net->spare.ops && start->unused_card[0] &&
                                                        !start->by_request,
                                         .is_spare = start->needs_card,
                                         .networks = start->networks};
    size_t used = sizeof preamble;

    preamble.name_size = (uint16_t)net->ops->name(net->fabric, address + used, MOST_BYTES - used);
    (void)snprintf(preamble.provider_name, sizeof preamble.provider_name, "%s",
                   net->fabric->provider);
    memcpy(address, &preamble, used);
    used += preamble.name_size;
    const size_t size = pash_net_grant_size(net);
    for (size_t i = 0; i < PASH_FIXED_SEGMENTS && !net->fabric->pins; i++) {
        struct pash_net_segment *exposed = &net->windows.fixed[i];
        struct pash_wire_grant *grant = (struct pash_wire_grant *)words;
        for (size_t at = 0; at < exposed->size && used + size <= MOST_BYTES_WITH_GRANTS;
             at += grant->size) {
            pash_net_windows_grant(net, exposed, at, grant);
            memcpy(address + used, grant, size);
            used += size;
        }
    }
    net->directory.exchange(address, used);
}

void pash_net_address_read(const struct pash_net *net, int pe, void *start, size_t bytes)
{
    const uint32_t version = PASH_WIRE_VERSION;
    size_t size = 0;
    const void *published = net->directory.address_of(pe, &size);

    if (!published || size < bytes || bytes > MOST_BYTES ||
        memcmp(published, &version, sizeof version) != 0)
        pash_fatal("PE %d on %s has another version of Pashmina, or another byte order; install "
                   "the same one on every host",
                   pe, net->directory.host_of(pe));
    memcpy(start, published, bytes);
}

struct pash_fabric_contact pash_net_address_check(const struct pash_net *net, int pe)
{
    struct pash_fabric_contact contact = {.pe = pe, .host = net->directory.host_of(pe)};
    const bool native = net->fabric->native_atomics;
    struct pash_net_preamble theirs;
    char address[MOST_BYTES];

    pash_net_address_read(net, pe, &theirs, sizeof theirs);
    pash_net_address_read(net, pe, address, sizeof theirs + theirs.name_size);
    memcpy(contact.name, address + sizeof theirs, theirs.name_size);
    memcpy(contact.provider, theirs.provider_name, sizeof contact.provider - 1);
    if (theirs.native_atomics != native)
        pash_fatal("SHMEM_OFI_ATOMICS is %s here but %s for PE %d on %s; give every PE the same",
                   native ? "native" : "cpu", native ? "cpu" : "native", pe, contact.host);
    if (net->ops->check)
        net->ops->check(net->fabric, &contact);
    if (theirs.message_size != net->buffers.size)
        pash_fatal("messages hold %zu bytes here but %u for PE %d on %s; give every PE the same "
                   "SHMEM_OFI_BATCH_MEMORY",
                   net->buffers.size, theirs.message_size, pe, contact.host);
    return contact;
}

void pash_net_address_resolve(struct pash_net_peer *peer)
{
    struct pash_net *net = peer->net;
    const struct pash_fabric_contact contact = pash_net_address_check(net, peer->pe);
    const size_t each = pash_net_grant_size(net);
    struct pash_net_preamble theirs;
    uint64_t words[MOST_BYTES / 8];
    size_t size = 0;

    peer->address = net->ops->connect(net->fabric, &contact);
    const char *address = net->directory.address_of(peer->pe, &size);
    memcpy(&theirs, address, sizeof theirs);
    for (size_t at = sizeof theirs + theirs.name_size; at + each <= size; at += each) {
        struct pash_net_grant *grant =
            pash_net_grant_learn(peer, memcpy(words, address + at, each));
        pash_net_grant_drop(net, &grant);
    }
}
