#include "transports/ofi/agreement.h"

#include "transports/ofi/address.h"
#include "transports/ofi/congestion.h"
#include "transports/ofi/endpoint.h"
#include "transports/ofi/providers.h"
#include "transports/ofi/sizing.h"
#include "util/error.h"
#include "util/settings.h"

#include <string.h>

struct terms {
    uint32_t version;
    uint8_t has_card;
    uint8_t names_provider;
    uint16_t caps_pauses; /* of TCP */
    uint64_t lockable;
};

/* Why a PE would explain the outcome. The first with the weightiest cause speaks for the job. */
enum cause { NO_CAUSE, CARD_DECLINED, CARD_UNUSABLE, PROVIDER_MISSING, PROVIDER_FAILED };

struct agreement {
    const struct pash_peer_directory *directory;
    int pe;
    struct pash_endpoint endpoint;
    struct terms job; /* the least lockable, and whether any PE has or names one */
    int most_limited; /* the PE with that limit */
    enum cause cause;
    char explanation[1024];
};

size_t pash_agreement_write_terms(void *buffer)
{
    struct pash_card_limits limits;
    const struct terms terms = {PASH_WIRE_VERSION, pash_cards_limits(&limits),
                                pash_settings.ofi_provider != NULL, pash_congestion_can_cap(),
                                pash_lockable()};
    memcpy(buffer, &terms, sizeof terms);
    return sizeof terms;
}

static void read_terms(struct agreement *agreement)
{
    struct terms terms;

    agreement->job.lockable = SIZE_MAX;
    agreement->job.caps_pauses = true;
    for (int pe = 0; pe < agreement->endpoint.npes; pe++) {
        (void)pash_address_read(agreement->directory, pe, &terms, sizeof terms);
        agreement->job.has_card |= terms.has_card;
        agreement->job.names_provider |= terms.names_provider;
        agreement->job.caps_pauses &= terms.caps_pauses;
        if (terms.lockable < agreement->job.lockable) {
            agreement->job.lockable = terms.lockable;
            agreement->most_limited = pe;
        }
    }
}

static void note_cause(struct agreement *agreement, enum cause cause, const char *explanation)
{
    if (cause <= agreement->cause)
        return;
    agreement->cause = cause;
    (void)snprintf(agreement->explanation, sizeof agreement->explanation, "%s", explanation);
}

static void start(struct agreement *agreement, uint32_t network)
{
    const char *problem = pash_endpoint_start(&agreement->endpoint, network);

    if (problem)
        pash_fatal("%s", problem);
    if (agreement->endpoint.failure[0])
        note_cause(agreement, PROVIDER_FAILED, agreement->endpoint.failure);
}

static void publish(const struct agreement *agreement)
{
    _Alignas(max_align_t) char address[PASH_TRANSPORT_ADDRESS_MAX];
    const struct pash_choice choice = {.provider = (uint16_t)agreement->endpoint.provider,
                                       .cause = (uint16_t)agreement->cause,
                                       .networks = agreement->endpoint.networks};
    agreement->directory->exchange(address, pash_address_write(address, &choice));
}

/* Whether all are on one provider. If not, this PE has moved on as far as need be. */
static bool agree_on_provider(struct agreement *agreement)
{
    unsigned best = agreement->endpoint.provider;
    unsigned worst = best;
    char explanation[256];

    for (int pe = 0; pe < agreement->endpoint.npes; pe++) {
        const unsigned provider = pash_address_choice(agreement->directory, pe).provider;
        best = provider < best ? provider : best;
        worst = provider > worst ? provider : worst;
    }
    if (best == worst)
        return true;
    if (agreement->endpoint.provider < worst) {
        pash_endpoint_stop();
        agreement->endpoint.provider = worst;
        start(agreement, 0);
    } else if (agreement->cause == NO_CAUSE) {
        (void)snprintf(explanation, sizeof explanation,
                       "other hosts have provider %s, but this one has not; see oshinfo here",
                       pash_provider_name(best));
        note_cause(agreement, PROVIDER_MISSING, explanation);
    } else if (agreement->cause < PROVIDER_MISSING) {
        agreement->cause = PROVIDER_MISSING; /* its own card explains it better */
    }
    return false;
}

static bool all_have(const struct agreement *agreement, uint32_t network, bool as_chosen)
{
    for (int pe = 0; pe < agreement->endpoint.npes; pe++) {
        const struct pash_networks theirs = pash_address_choice(agreement->directory, pe).networks;
        if (as_chosen ? theirs.chosen != network : !pash_networks_have(&theirs, network))
            return false;
    }
    return true;
}

/* The same for the network. Hosts that have none in common are taken to be joined by routers. */
static bool agree_on_network(struct agreement *agreement)
{
    const struct pash_networks first = pash_address_choice(agreement->directory, 0).networks;

    for (size_t i = 0; i < PASH_MOST_NETWORKS; i++) {
        const uint32_t network = first.present[i];
        if (!all_have(agreement, network, false))
            continue;
        if (all_have(agreement, network, true))
            return true;
        if (agreement->endpoint.networks.chosen != network) {
            pash_endpoint_stop();
            start(agreement, network);
        }
        return false;
    }
    return true;
}

static void explain(const struct agreement *agreement)
{
    if (agreement->cause == NO_CAUSE)
        return;
    for (int pe = 0; pe < agreement->endpoint.npes; pe++) {
        const unsigned theirs = pash_address_choice(agreement->directory, pe).cause;
        if (theirs > agreement->cause || (theirs == agreement->cause && pe < agreement->pe))
            return;
    }
    (agreement->cause == CARD_DECLINED ? pash_note : pash_warn)(
        "the job runs on provider %s%s: %s", pash_fabric.provider,
        pash_fabric.uses_sockets ? " (TCP)" : "", agreement->explanation);
}

static void advise(const struct agreement *agreement)
{
    if (pash_fabric.pins && pash_sizes.is_reduced && agreement->pe == agreement->most_limited)
        pash_note("ulimit -l is %zu KiB, so buffers are small and most bulk data is copied through "
                  "messages; with ulimit -l unlimited on every host, the card moves it without "
                  "the target's CPU",
                  pash_lockable() / PASH_KIB);
    if (pash_fabric.native_atomics && agreement->pe == 0 &&
        pash_provider_has_layer(pash_fabric.provider, "verbs"))
        pash_note("SHMEM_OFI_ATOMICS=native gains nothing on %s, whose atomics are messages too; "
                  "unset it to have them batched",
                  pash_fabric.provider);
}

void pash_agreement_reach(const struct pash_peer_directory *directory, int pe, int npes,
                          int local_rank)
{
    struct agreement agreement = {
        .directory = directory, .pe = pe, .endpoint = {.npes = npes, .local_rank = local_rank}};
    bool by_request = false;

    read_terms(&agreement);
    pash_endpoint_size(npes, agreement.job.lockable, agreement.job.has_card);
    start(&agreement, 0);
    const char *why_tcp = pash_endpoint_why_tcp(&by_request);
    if (why_tcp)
        note_cause(&agreement, by_request ? CARD_DECLINED : CARD_UNUSABLE, why_tcp);
    do
        publish(&agreement);
    while (!(agreement.job.names_provider || agree_on_provider(&agreement)) ||
           !agree_on_network(&agreement));
    pash_sizes_unexport();
    /* Some of the sockets provider's connections cannot be told from the program's. */
    pash_congestion_trust_cap(agreement.job.caps_pauses &&
                              !pash_provider_has_layer(pash_fabric.provider, "sockets"));
    /* If every PE agrees with the first, all agree. */
    pash_address_check(directory, 0);
    pash_address_warn_of_loopback(directory, pe, npes);
    explain(&agreement);
    advise(&agreement);
}
