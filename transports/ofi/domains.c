#include "transports/ofi/domains.h"

#include "transports/ofi/nearest.h"
#include "transports/ofi/providers.h"
#include "util/error.h"
#include "util/hash.h"
#include "util/settings.h"

#include <errno.h>
#include <ifaddrs.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct candidate {
    const struct fi_info *info;
    int score;
    uint32_t network;
};

static bool interface_has(const char *interface, const char *entry)
{
    char path[256];
    (void)snprintf(path, sizeof path, "/sys/class/net/%s/%s", interface, entry);
    return access(path, F_OK) == 0;
}

static bool has_default_route(const char *interface)
{
    FILE *routes = fopen("/proc/net/route", "re");
    char name[64];
    char destination[16];
    bool found = false;

    if (!routes)
        return false;
    while (!found && fscanf(routes, "%63s %15s%*[^\n]", name, destination) == 2)
        found = strcmp(name, interface) == 0 && strcmp(destination, "00000000") == 0;
    (void)fclose(routes);
    return found;
}

/* NULL unless it is an IP address. */
static const struct sockaddr *ip_address_of(const struct fi_info *info)
{
    const uint32_t format = info->addr_format;
    const struct sockaddr *address = info->src_addr;

    if (!address ||
        (format != FI_SOCKADDR && format != FI_SOCKADDR_IN && format != FI_SOCKADDR_IN6))
        return NULL;
    return address->sa_family == AF_INET || address->sa_family == AF_INET6 ? address : NULL;
}

static struct in6_addr bits_of(const struct sockaddr *address)
{
    struct in6_addr bits = {0};

    if (address->sa_family == AF_INET6)
        return ((const struct sockaddr_in6 *)(const void *)address)->sin6_addr;
    bits.s6_addr32[0] = ((const struct sockaddr_in *)(const void *)address)->sin_addr.s_addr;
    return bits;
}

bool pash_ofi_domain_is_loopback(const struct fi_info *info)
{
    const struct sockaddr *address = ip_address_of(info);

    if (!address || !pash_ofi_provider_uses_sockets(info))
        return false;
    const struct in6_addr bits = bits_of(address);
    return address->sa_family == AF_INET ? bits.s6_addr[0] == IN_LOOPBACKNET
                                         : IN6_IS_ADDR_LOOPBACK(&bits);
}

/* How likely other hosts are to reach this address: loopback never, link-local IPv6 not without a
 * scope, and a bridge off the default route is usually a container's. */
static int reachability(const struct fi_info *info)
{
    const char *interface = info->domain_attr->name;
    const struct sockaddr *address = ip_address_of(info);

    if (!address)
        return 1;
    const struct in6_addr bits = bits_of(address);
    const bool is_ipv4 = address->sa_family == AF_INET;
    if (pash_ofi_domain_is_loopback(info))
        return is_ipv4;
    if (!is_ipv4 && IN6_IS_ADDR_LINKLOCAL(&bits))
        return 0;
    const int score = is_ipv4 ? 3 : 2;
    if (!pash_ofi_provider_uses_sockets(info) || pash_settings.ofi_domain)
        return score;
    if (has_default_route(interface) || interface_has(interface, "device") ||
        interface_has(interface, "bonding"))
        return score + 4;
    return interface_has(interface, "bridge") ? score : score + 2;
}

/* Cards are taken to reach each other if they share a fabric and an IP subnet. */
static uint32_t network_of(const struct fi_info *info, const struct ifaddrs *interfaces)
{
    const char *fabric = info->fabric_attr->name ? info->fabric_attr->name : "";
    const struct sockaddr *address = ip_address_of(info);
    struct in6_addr subnet = {0};

    for (const struct ifaddrs *at = interfaces; at && address; at = at->ifa_next) {
        if (!at->ifa_addr || !at->ifa_netmask || at->ifa_addr->sa_family != address->sa_family)
            continue;
        const struct in6_addr ours = bits_of(address);
        const struct in6_addr theirs = bits_of(at->ifa_addr);
        const struct in6_addr mask = bits_of(at->ifa_netmask);
        for (size_t i = 0; i < sizeof subnet && IN6_ARE_ADDR_EQUAL(&ours, &theirs); i++)
            subnet.s6_addr[i] = ours.s6_addr[i] & mask.s6_addr[i];
    }
    return (uint32_t)pash_hash(pash_hash(0, fabric, strlen(fabric)), &subnet, sizeof subnet) | 1;
}

/* Of those not yet listed, the network with the most cards, or 0. */
static uint32_t next_network(const struct candidate *candidates, size_t count,
                             const struct pash_fabric_networks *listed)
{
    uint32_t best = 0;
    size_t most = 0;

    for (size_t i = 0; i < count; i++) {
        size_t cards = 0;
        for (size_t j = 0; j < count; j++)
            cards += candidates[j].network == candidates[i].network;
        if (cards > most && !pash_fabric_networks_have(listed, candidates[i].network)) {
            most = cards;
            best = candidates[i].network;
        }
    }
    return best;
}

/* Keeps the candidates with the top score, one for each domain and network. Returns how many. */
static size_t keep_best(struct candidate *candidates, size_t count)
{
    size_t kept = 0;
    int best = 0;

    for (size_t i = 0; i < count; i++)
        best = candidates[i].score > best ? candidates[i].score : best;
    for (size_t i = 0; i < count; i++) {
        bool keep = candidates[i].score == best;
        for (size_t j = 0; keep && j < kept; j++)
            keep = candidates[j].network != candidates[i].network ||
                   strcmp(candidates[j].info->domain_attr->name,
                          candidates[i].info->domain_attr->name) != 0;
        if (keep)
            candidates[kept++] = candidates[i];
    }
    return kept;
}

static size_t keep_one_network(struct candidate *candidates, size_t count, uint32_t wanted,
                               struct pash_fabric_networks *networks)
{
    for (size_t i = 0; i < PASH_FABRIC_MOST_NETWORKS; i++)
        networks->present[i] = next_network(candidates, count, networks);
    networks->chosen = pash_fabric_networks_have(networks, wanted) ? wanted : networks->present[0];
    for (size_t i = 0; i < count; i++)
        candidates[i].score = candidates[i].network == networks->chosen;
    return keep_best(candidates, count);
}

static size_t keep_nearest(struct candidate *candidates, size_t count)
{
    hwloc_topology_t topology;
    hwloc_cpuset_t binding;

    if (count < 2 || !pash_ofi_nearest_open(&topology, &binding))
        return count;
    for (size_t i = 0; i < count; i++)
        candidates[i].score = pash_ofi_nearness(topology, binding, candidates[i].info);
    hwloc_bitmap_free(binding);
    hwloc_topology_destroy(topology);
    return keep_best(candidates, count);
}

static bool is_listed(const char *list, const char *name)
{
    static const char separators[] = ", \t\r\n";

    for (size_t length; *(list += strspn(list, separators)); list += length) {
        length = strcspn(list, separators);
        if (length == strlen(name) && strncmp(list, name, length) == 0)
            return true;
    }
    return false;
}

const struct fi_info *pash_ofi_domain_choose(const struct fi_info *list, int local_rank,
                                             uint32_t wanted, struct pash_fabric_networks *networks)
{
    /* A list is the user's word that its members reach each other. */
    const char *named = pash_settings.ofi_domain;
    const bool by_network = !named && !pash_ofi_provider_uses_sockets(list);
    struct ifaddrs *interfaces = NULL;
    size_t count = 0;

    *networks = (struct pash_fabric_networks){0};
    if (by_network && getifaddrs(&interfaces) != 0)
        pash_fatal_errno("list the network interfaces", errno);
    for (const struct fi_info *info = list; info; info = info->next)
        count++;
    struct candidate *candidates = pash_calloc(count, sizeof *candidates);
    count = 0;
    for (const struct fi_info *info = list; info; info = info->next)
        if (!named || is_listed(named, info->domain_attr->name))
            candidates[count++] = (struct candidate){info, reachability(info),
                                                     by_network ? network_of(info, interfaces) : 0};
    freeifaddrs(interfaces);
    count = keep_best(candidates, count);
    if (by_network)
        count = keep_one_network(candidates, count, wanted, networks);
    count = keep_nearest(candidates, count);
    /* Cards that are equally near share the load. IP interfaces may be on separate networks, so all
     * PEs take the first, which libfabric sorts by speed. */
    const size_t pick = count > 0 && (named || by_network) ? (size_t)local_rank % count : 0;
    const struct fi_info *chosen = count ? candidates[pick].info : NULL;
    free(candidates);
    return chosen;
}
