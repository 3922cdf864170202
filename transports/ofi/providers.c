#include "transports/ofi/providers.h"

#include "util/error.h"
#include "util/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Best first. psm3 also offers plain Ethernet, and on RDMA hardware verbs is there too. */
static const char *const preferred[] = {
    "cxi", "efa", "opx", "psm2", "verbs;ofi_rxm", "tcp", "net", "tcp;ofi_rxm", "psm3", "sockets",
};

/* These reach one host only, lose data when streamed, or lack what we need despite their claims. */
static const char *const unfit[] = {"shm", "sm2", "udp", "ofi_rxd", "ofi_mrail"};

/* The smallest message that the batches can work with. */
#define LEAST_MESSAGE (2 * PASH_KIB)

bool pash_ofi_provider_has_layer(const char *provider, const char *layer)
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
    return pash_ofi_provider_has_layer(name, "tcp") || pash_ofi_provider_has_layer(name, "net") ||
           pash_ofi_provider_has_layer(name, "sockets");
}

bool pash_ofi_provider_uses_sockets(const struct fi_info *info)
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
        if (pash_ofi_provider_has_layer(name, unfit[i]))
            return false;
    /* The net provider accepts FI_ATOMIC, then refuses every atomic; nor is net;ofi_rxm what was
     * asked for. */
    if (caps & FI_ATOMIC && pash_ofi_provider_has_layer(name, "net"))
        return false;
    /* It has no room for a message that arrives before its receive buffer; the "efa" fabric has. */
    if (info->fabric_attr->name && strcmp(info->fabric_attr->name, "efa-direct") == 0)
        return false;
    /* Shared receive queues make verbs list each card again, for connections of another kind. */
    const char *xrc = info->domain_attr->name ? strstr(info->domain_attr->name, "-xrc") : NULL;
    if (xrc && !(pash_settings.ofi_domain && strstr(pash_settings.ofi_domain, xrc)) &&
        !getenv("FI_VERBS_PREFER_XRC"))
        return false;
    return info->domain_attr->name && info->ep_attr->max_msg_size >= LEAST_MESSAGE &&
           info->domain_attr->mr_key_size <= sizeof(uint64_t);
}

/* The fit entries of one provider. Unless `exact`, "tcp" may also mean "tcp;ofi_rxm". */
static struct fi_info *query_caps(const char *name, bool exact, uint64_t caps)
{
    struct fi_info *hints = pash_ofi_library.dupinfo(NULL);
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
    /* Offering to register local buffers would turn off efa's own cache of registrations. */
    if (pash_ofi_provider_has_layer(name, "efa"))
        hints->domain_attr->mr_mode &= ~FI_MR_LOCAL;
    /* We have a progress thread of our own. */
    if (name_uses_sockets(name) || pash_ofi_provider_has_layer(name, "verbs"))
        hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    if (name_uses_sockets(name)) /* rxm's buffers scale with the queues */
        hints->tx_attr->size = hints->rx_attr->size = 128;
    else /* for sockets this would hide the loopback interface */
        hints->caps |= FI_REMOTE_COMM;
    const int result =
        pash_ofi_library.getinfo(pash_ofi_library.api_version, NULL, NULL, 0, hints, &found);
    pash_ofi_library.freeinfo(hints);
    if (result == -FI_ENOMEM || result == -FI_EMFILE)
        pash_fatal_errno("list the network providers", -result);
    if (result != 0)
        return NULL;

    const char *kept = exact ? name : NULL;
    for (struct fi_info **at = &found; *at;) {
        struct fi_info *info = *at;
        if (is_fit(info, caps) && (!kept || strcmp(kept, info->fabric_attr->prov_name) == 0)) {
            kept = info->fabric_attr->prov_name;
            at = &info->next;
        } else {
            *at = info->next;
            info->next = NULL;
            pash_ofi_library.freeinfo(info);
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

const char *pash_ofi_providers_list(void (*visit)(const char *provider, const char *domain,
                                                  void *argument),
                                    void *argument)
{
    const char *problem = pash_ofi_library_load();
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
        pash_ofi_library.freeinfo(list);
        problem = NULL;
    }
    return problem;
}

static void add_to_listing(const char *provider, const char *domain, void *argument)
{
    struct pash_ofi_listing *listing = argument;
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

struct pash_ofi_listing pash_ofi_providers_usable(void)
{
    struct pash_ofi_listing listing = {.provider = NULL};
    return pash_ofi_providers_list(add_to_listing, &listing)
               ? (struct pash_ofi_listing){.text = "none"}
               : listing;
}

struct fi_info *pash_ofi_provider_find(unsigned rank)
{
    const char *named = pash_settings.ofi_provider;

    if (!named)
        return query(preferred[rank], true);
    struct fi_info *list = query(named, true);
    return list ? list : query(named, false);
}

unsigned pash_ofi_provider_ranks(void)
{
    return pash_settings.ofi_provider ? 1 : PASH_COUNT(preferred);
}
