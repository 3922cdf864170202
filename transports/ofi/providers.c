#include "transports/ofi/providers.h"

#include "transports/ofi/nearest.h"
#include "transports/transport.h"
#include "util/error.h"
#include "util/settings.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Best first. psm3 also offers plain Ethernet, and on RDMA hardware verbs is there too. */
static const char *const preferred[] = {
    "cxi", "efa", "opx", "psm2", "verbs;ofi_rxm", "tcp", "net", "tcp;ofi_rxm", "psm3", "sockets",
};

/* These reach one host only, lose data when streamed, or lack what we need despite their claims. */
static const char *const unfit[] = {"shm", "sm2", "udp", "ofi_rxd", "ofi_mrail"};

/* The smallest message that the batches can work with. */
#define LEAST_MESSAGE (2 * PASH_KIB)

static bool has_layer(const char *provider, const char *layer)
{
    const size_t length = strlen(layer);
    for (const char *at = provider; at; at = strchr(at, ';')) {
        at += *at == ';';
        if (strncmp(at, layer, length) == 0 && (at[length] == ';' || at[length] == '\0'))
            return true;
    }
    return false;
}

static bool name_uses_sockets(const char *name)
{
    return has_layer(name, "tcp") || has_layer(name, "net") || has_layer(name, "sockets");
}

bool pash_provider_uses_sockets(const struct fi_info *info)
{
    return name_uses_sockets(info->fabric_attr->prov_name);
}

static bool wants_native(void)
{
    return pash_settings.ofi_atomics == PASH_ATOMICS_NATIVE;
}

static bool is_fit(const struct fi_info *info, uint64_t caps)
{
    const char *name = info->fabric_attr->prov_name;
    for (size_t i = 0; i < PASH_COUNT(unfit); i++)
        if (has_layer(name, unfit[i]))
            return false;
    /* net accepts FI_ATOMIC, then refuses every atomic; nor is net;ofi_rxm what was asked for. */
    if (caps & FI_ATOMIC && has_layer(name, "net"))
        return false;
    /* It has no room for a message that arrives before its receive buffer; the "efa" fabric has. */
    if (info->fabric_attr->name && strcmp(info->fabric_attr->name, "efa-direct") == 0)
        return false;
    return info->domain_attr->name && info->ep_attr->max_msg_size >= LEAST_MESSAGE &&
           info->domain_attr->mr_key_size <= sizeof(uint64_t);
}

/* The fit entries of one provider. Unless `exact`, "tcp" may also mean "tcp;ofi_rxm". */
static struct fi_info *query_caps(const char *name, bool exact, uint64_t caps)
{
    struct fi_info *hints = pash_libfabric.dupinfo(NULL);
    struct fi_info *found = NULL;

    if (!hints || !(hints->fabric_attr->prov_name = strdup(name)))
        pash_fatal_errno("describe the network to libfabric", ENOMEM);
    hints->caps = caps | FI_MSG | FI_RMA;
    hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV | FI_RX_CQ_DATA;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY |
                                  FI_MR_ENDPOINT | FI_MR_RMA_EVENT | FI_MR_HMEM;
    if (name_uses_sockets(name)) {
        /* We have a progress thread of our own, and rxm's buffers scale with the queues. */
        hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
        hints->tx_attr->size = 128;
        hints->rx_attr->size = 128;
    } else {
        hints->caps |= FI_REMOTE_COMM; /* for sockets this would hide the loopback interface */
    }
    const int result =
        pash_libfabric.getinfo(pash_libfabric.api_version, NULL, NULL, 0, hints, &found);
    pash_libfabric.freeinfo(hints);
    if (result == -FI_ENOMEM || result == -FI_EMFILE)
        pash_fatal_errno("list the network providers", -result);
    if (result != 0)
        return NULL;

    const char *kept = exact ? name : NULL;
    for (struct fi_info **link = &found; *link;) {
        struct fi_info *info = *link;
        if (is_fit(info, caps) && (!kept || strcmp(kept, info->fabric_attr->prov_name) == 0)) {
            kept = info->fabric_attr->prov_name;
            link = &info->next;
        } else {
            *link = info->next;
            info->next = NULL;
            pash_libfabric.freeinfo(info);
        }
    }
    return found;
}

static struct fi_info *query(const char *name, bool exact)
{
    /* Native atomics also go to this PE and its neighbours. */
    const uint64_t caps = wants_native() ? FI_ATOMIC | FI_LOCAL_COMM : 0;
    struct fi_info *found =
        name_uses_sockets(name) ? NULL : query_caps(name, exact, caps | FI_HMEM);
    return found ? found : query_caps(name, exact, caps);
}

static bool is_first_of_domain(const struct fi_info *list, const struct fi_info *info)
{
    while (strcmp(list->domain_attr->name, info->domain_attr->name) != 0)
        list = list->next;
    return list == info;
}

const char *pash_ofi_list(void (*visit)(const char *provider, const char *domain, void *argument),
                          void *argument)
{
    const char *problem = pash_libfabric_load();
    if (problem)
        return problem;
    problem = "libfabric has no provider with reliable messages and RMA between hosts";
    for (size_t i = 0; i < PASH_COUNT(preferred); i++) {
        struct fi_info *list = query(preferred[i], true);
        if (!list)
            continue;
        for (const struct fi_info *info = list; info; info = info->next)
            if (is_first_of_domain(list, info))
                visit(preferred[i], info->domain_attr->name, argument);
        pash_libfabric.freeinfo(list);
        problem = NULL;
    }
    return problem;
}

struct listing {
    char text[1024];
    const char *provider;
};

static void add_to_listing(const char *provider, const char *domain, void *argument)
{
    struct listing *listing = argument;
    size_t used = strlen(listing->text);

    if (provider == listing->provider) {
        used--; /* over the bracket */
        (void)snprintf(listing->text + used, sizeof listing->text - used, ", %s)", domain);
    } else {
        (void)snprintf(listing->text + used, sizeof listing->text - used, "%s%s (%s)",
                       used ? ", " : "", provider, domain);
    }
    listing->provider = provider;
}

const char *pash_providers_usable(void)
{
    static struct listing listing;
    listing = (struct listing){.provider = NULL};
    return pash_ofi_list(add_to_listing, &listing) ? "none" : listing.text;
}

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

bool pash_provider_is_on_loopback(const struct fi_info *info)
{
    const struct sockaddr_in *four = info->src_addr;
    const struct sockaddr_in6 *six = info->src_addr;

    if (!pash_provider_uses_sockets(info) || !info->src_addr)
        return false;
    if (info->addr_format == FI_SOCKADDR_IN)
        return ntohl(four->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return info->addr_format == FI_SOCKADDR_IN6 && IN6_IS_ADDR_LOOPBACK(&six->sin6_addr);
}

/* How likely other hosts are to reach this address: loopback never, link-local IPv6 not without a
 * scope, and a bridge off the default route is usually a container's. */
static int reachability(const struct fi_info *info)
{
    const char *interface = info->domain_attr->name;
    int score = 1;

    if (!pash_provider_uses_sockets(info) || !info->src_addr)
        return score;
    if (pash_provider_is_on_loopback(info))
        return info->addr_format == FI_SOCKADDR_IN;
    if (info->addr_format == FI_SOCKADDR_IN) {
        score += 2;
    } else if (info->addr_format == FI_SOCKADDR_IN6) {
        const struct sockaddr_in6 *address = info->src_addr;
        if (IN6_IS_ADDR_LINKLOCAL(&address->sin6_addr))
            return 0;
        score += 1;
    }
    if (has_default_route(interface) || interface_has(interface, "device") ||
        interface_has(interface, "bonding"))
        return score + 4;
    return interface_has(interface, "bridge") ? score : score + 2;
}

struct candidate {
    const struct fi_info *info;
    int score;
};

/* Keeps the candidates with the top score, one for each domain, and returns how many. */
static size_t keep_best(struct candidate *candidates, size_t count)
{
    size_t kept = 0;
    int best = 0;

    for (size_t i = 0; i < count; i++)
        best = candidates[i].score > best ? candidates[i].score : best;
    for (size_t i = 0; i < count; i++) {
        bool keep = candidates[i].score == best;
        for (size_t j = 0; keep && j < kept; j++)
            keep = strcmp(candidates[j].info->domain_attr->name,
                          candidates[i].info->domain_attr->name) != 0;
        if (keep)
            candidates[kept++] = candidates[i];
    }
    return kept;
}

/* NULL if SHMEM_OFI_DOMAIN names none of them. */
static const struct fi_info *choose_domain(const struct fi_info *list, int local_rank)
{
    const char *wanted = pash_settings.ofi_domain;
    hwloc_topology_t topology;
    hwloc_cpuset_t binding;
    size_t count = 0;

    for (const struct fi_info *info = list; info; info = info->next)
        count++;
    struct candidate *candidates = pash_calloc(count, sizeof *candidates);
    count = 0;
    for (const struct fi_info *info = list; info; info = info->next)
        if (!wanted || strcmp(wanted, info->domain_attr->name) == 0)
            candidates[count++] = (struct candidate){info, reachability(info)};
    count = keep_best(candidates, count);
    if (count > 1 && pash_nearest_open(&topology, &binding)) {
        for (size_t i = 0; i < count; i++)
            candidates[i].score = pash_nearness(topology, binding, candidates[i].info);
        count = keep_best(candidates, count);
        hwloc_bitmap_free(binding);
        hwloc_topology_destroy(topology);
    }
    /* RDMA devices that are equally near share the load. IP interfaces may be on separate networks,
     * so all PEs take the first, which libfabric sorts by speed. */
    const size_t pick =
        count == 0 || pash_provider_uses_sockets(list) ? 0 : (size_t)local_rank % count;
    const struct fi_info *chosen = count ? candidates[pick].info : NULL;
    free(candidates);
    return chosen;
}

static struct fi_info *try_provider(const char *name, bool exact, int local_rank)
{
    struct fi_info *list = query(name, exact);
    if (!list)
        return NULL;
    const struct fi_info *chosen = choose_domain(list, local_rank);
    struct fi_info *copy = chosen ? pash_libfabric.dupinfo(chosen) : NULL;
    if (chosen && !copy)
        pash_fatal_errno("describe the network to libfabric", ENOMEM);
    pash_libfabric.freeinfo(list);
    return copy;
}

static _Noreturn void explain_no_provider(void)
{
    const char *provider = pash_settings.ofi_provider;
    const char *domain = pash_settings.ofi_domain;

    pash_require_descriptors(PASH_STEP_DESCRIPTORS, "list the network providers");
    pash_fatal("libfabric %u.%u has no usable provider%s%s%s%s%s; usable here, as "
               "SHMEM_OFI_PROVIDER (SHMEM_OFI_DOMAIN): %s",
               FI_MAJOR(pash_libfabric.version), FI_MINOR(pash_libfabric.version),
               provider ? " for SHMEM_OFI_PROVIDER=" : "", provider ? provider : "",
               domain ? " on SHMEM_OFI_DOMAIN=" : "", domain ? domain : "",
               wants_native() ? " with the atomics that SHMEM_OFI_ATOMICS=native needs" : "",
               pash_providers_usable());
}

struct fi_info *pash_provider_choose(int local_rank)
{
    const char *named = pash_settings.ofi_provider;
    const char *problem = pash_libfabric_load();
    struct fi_info *info = NULL;

    if (problem)
        pash_fatal("%s", problem);
    if (named) {
        info = try_provider(named, true, local_rank);
        if (!info)
            info = try_provider(named, false, local_rank);
    }
    for (size_t i = 0; !named && !info && i < PASH_COUNT(preferred); i++)
        info = try_provider(preferred[i], true, local_rank);
    if (!info)
        explain_no_provider();
    return info;
}
