#include "transports/ofi/endpoint.h"

#include "transports/ofi/providers.h"
#include "transports/ofi/sizing.h"
#include "transports/ofi/transfer.h"
#include "transports/ofi/windows.h"
#include "util/error.h"
#include "util/leak_checker.h"
#include "util/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

void pash_endpoint_size(int npes, size_t least_lockable, bool job_has_card)
{
    struct pash_sizing_facts facts = {
        .npes = (size_t)npes, .lockable = pash_lockable(), .least_lockable = least_lockable};

    (void)pash_cards_limits(&facts.card); /* with no card, nothing limits */
    pash_sizing_read_settings(&facts);
    pash_sizes = pash_sizes_for(&facts);
    if (job_has_card)
        pash_sizes_export();
}

static bool runs_on_verbs(void)
{
    return pash_provider_has_layer(pash_fabric.provider, "verbs");
}

static const char *start_buffers(int npes)
{
    size_t room = pash_fabric.pins ? pash_sizes.pin_room : SIZE_MAX;

    int error = pash_buffers_open(npes, pash_fabric.pins ? pash_sizes.batch_memory
                                                         : pash_settings.ofi_batch_memory.value);
    if (!error)
        error = pash_transfers_open();
    if (error)
        return pash_fabric_describe_failure("register the message buffers", error);
    if (room != SIZE_MAX) {
        /* rxm pins part of this only at the first message, when it is too late to turn back. */
        const size_t needed =
            pash_buffers.registration.pinned + (runs_on_verbs() ? pash_sizes.rxm_needs : 0);
        if (needed > pash_lockable())
            return pash_fabric_describe_failure("pin the provider's buffers", ENOMEM);
        room -= pash_min(needed, room);
    }
    pash_pins_open(room);
    /* Injected messages escape the count that keeps the card's completion queue from overflowing.
     */
    if (runs_on_verbs() && pash_sizes.rxm_universe < (size_t)npes)
        pash_fabric.inject_size = 0;
    pash_buffers_post_receives();
    return NULL;
}

/* Whether the current provider is present and started. */
static bool try_provider(struct pash_endpoint *endpoint, uint32_t network)
{
    struct fi_info *list = pash_provider_find(endpoint->provider);
    if (!list)
        return false;
    const struct fi_info *chosen =
        pash_domain_choose(list, endpoint->local_rank, network, &endpoint->networks);
    const char *failure = chosen ? pash_fabric_open(chosen, endpoint->npes) : NULL;
    if (chosen && !failure)
        failure = start_buffers(endpoint->npes);
    pash_libfabric.freeinfo(list);
    if (failure && !endpoint->failure[0])
        (void)snprintf(endpoint->failure, sizeof endpoint->failure, "%s", failure);
    if (failure)
        pash_endpoint_stop();
    return chosen && !failure;
}

static const char *explain_no_provider(const struct pash_endpoint *endpoint, bool is_first_try)
{
    static char text[2048];
    const char *provider = pash_settings.ofi_provider;
    const char *domain = pash_settings.ofi_domain;
    const bool native = pash_settings.ofi_atomics == PASH_ATOMICS_NATIVE;

    pash_require_descriptors(PASH_STEP_DESCRIPTORS, "list the network providers");
    if (endpoint->failure[0])
        (void)snprintf(text, sizeof text,
                       "%s; or choose another with SHMEM_OFI_PROVIDER (SHMEM_OFI_DOMAIN): %s",
                       endpoint->failure, pash_providers_usable());
    else
        (void)snprintf(text, sizeof text,
                       "libfabric %u.%u has no usable provider%s%s%s%s%s%s; usable here, as "
                       "SHMEM_OFI_PROVIDER (SHMEM_OFI_DOMAIN): %s",
                       FI_MAJOR(pash_libfabric.version), FI_MINOR(pash_libfabric.version),
                       is_first_try ? "" : " that the other hosts have too",
                       provider ? " for SHMEM_OFI_PROVIDER=" : "", provider ? provider : "",
                       domain ? " on SHMEM_OFI_DOMAIN=" : "", domain ? domain : "",
                       native ? " with the atomics that SHMEM_OFI_ATOMICS=native needs" : "",
                       pash_providers_usable());
    return text;
}

const char *pash_endpoint_start(struct pash_endpoint *endpoint, uint32_t network)
{
    const bool is_first_try = endpoint->provider == 0;

    pash_leaks_ignore(); /* libfabric leaks a little as it starts */
    while (endpoint->provider < pash_provider_ranks() && !try_provider(endpoint, network))
        endpoint->provider++;
    pash_leaks_heed();
    return endpoint->provider < pash_provider_ranks() ? NULL
                                                      : explain_no_provider(endpoint, is_first_try);
}

void pash_endpoint_stop(void)
{
    pash_fabric_stop();
    pash_windows_deregister();
    pash_transfers_deregister();
    pash_fabric_deregister(&pash_buffers.registration);
    pash_fabric_close();
    pash_transfers_close();
    pash_buffers_close();
}

static void note_card(const char *provider, const char *domain, void *found)
{
    (void)domain;
    *(bool *)found |= pash_provider_has_layer(provider, "verbs");
}

/* A setting that keeps the job off a card, or NULL. */
static const char *restricting_variable(void)
{
    const char *filter = getenv("FI_PROVIDER");
    bool card_is_offered = false;

    if (pash_settings.ofi_provider)
        return "SHMEM_OFI_PROVIDER";
    if (filter && *filter && (*filter == '^') == (strstr(filter, "verbs") != NULL))
        return "FI_PROVIDER";
    if (pash_settings.ofi_domain && !pash_providers_list(note_card, &card_is_offered) &&
        card_is_offered)
        return "SHMEM_OFI_DOMAIN";
    return NULL;
}

const char *pash_endpoint_why_tcp(bool *by_request)
{
    static char text[1024];
    const char *card = pash_fabric.uses_sockets ? pash_cards_any() : NULL;

    if (!card)
        return NULL;
    const char *variable = restricting_variable();
    *by_request = variable;
    if (variable)
        (void)snprintf(text, sizeof text, "the RDMA card %s is not used, because of %s=%s", card,
                       variable, getenv(variable));
    else
        (void)snprintf(text, sizeof text, "the RDMA card %s is not used: %s", card,
                       pash_card_diagnose(card));
    return text;
}
