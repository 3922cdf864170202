#include "transports/ofi/sizing.h"

#include "transports/host/limits.h"
#include "util/error.h"
#include "util/settings.h"

#include <errno.h>
#include <stdlib.h>

/* rxm pins its buffers in blocks of this many, one block for sends and at least one for receives,
 * and each has a header. */
enum { POOL_BLOCK = 1024, POOL_HEADER = 512, LARGEST_BUFFER = 16384, SMALLEST_BUFFER = 256 };
/* Half of a block stays free for messages that arrive before we have a buffer for them. */
enum { SHARED_RECEIVES = POOL_BLOCK / 2, USUAL_QUEUE = 128, SHORT_QUEUE = 16 };
/* What a card pins for each entry of its queues, at the most. */
enum { COMPLETION_BYTES = 64, REQUEST_BYTES = 512 };
/* The sends that do not bypass libfabric's count never need more, so only small jobs fill it. */
enum { MOST_COMPLETIONS = 1 << 16, FEWEST_COMPLETIONS = 2048 };

/* As libfabric reads it. */
static size_t number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? pash_min(strtoull(text, NULL, 0), INT32_MAX) : 0;
}

void pash_ofi_sizing_read_settings(struct pash_ofi_sizing_facts *facts)
{
    const struct pash_amount cap = pash_settings.ofi_batch_memory;

    facts->batch_memory = cap.is_set ? cap.value : 0;
    facts->rxm_buffer = number_in("FI_OFI_RXM_BUFFER_SIZE");
    facts->rxm_sends = number_in("FI_OFI_RXM_MSG_TX_SIZE");
    facts->rxm_receives = number_in("FI_OFI_RXM_MSG_RX_SIZE");
}

static size_t given_or(size_t given, size_t chosen)
{
    return given ? given : chosen;
}

static size_t pool_bytes(size_t buffer, size_t receives)
{
    return (POOL_BLOCK + pash_round_up(receives, POOL_BLOCK)) * (buffer + POOL_HEADER);
}

/* rxm makes its completion queue (sends + receives) x universe long, or with shared receives,
 * sends x universe + receives. Returns that length. */
static size_t size_queues(const struct pash_ofi_sizing_facts *facts, struct pash_ofi_sizes *sizes)
{
    const size_t affordable = pash_max(facts->lockable / 32 / COMPLETION_BYTES, FEWEST_COMPLETIONS);
    const size_t room = pash_min(pash_min(facts->card.completions, MOST_COMPLETIONS), affordable);
    const size_t queue = pash_min(sizes->is_reduced ? SHORT_QUEUE : USUAL_QUEUE, facts->card.queue);
    const size_t shared = pash_min(SHARED_RECEIVES, facts->card.shared_receives);

    sizes->rxm_shares_receives = shared > 0;
    sizes->rxm_sends = given_or(facts->rxm_sends, queue);
    sizes->rxm_receives = given_or(facts->rxm_receives, shared ? shared : queue);
    const size_t fixed = shared ? sizes->rxm_receives : 0;
    const size_t each = sizes->rxm_sends + sizes->rxm_receives - fixed;
    sizes->rxm_universe = pash_max(pash_min(facts->npes, (room - pash_min(fixed, room)) / each), 1);
    return fixed + each * sizes->rxm_universe;
}

/* Of the limit, rxm's buffers may take three eighths and ours one, and one is left as a margin. */
struct pash_ofi_sizes pash_ofi_sizes_for(const struct pash_ofi_sizing_facts *facts)
{
    const size_t eighth = facts->least_lockable / 8;
    size_t buffer = LARGEST_BUFFER;

    while (buffer > SMALLEST_BUFFER && pool_bytes(buffer, SHARED_RECEIVES) > 3 * eighth)
        buffer /= 2;
    struct pash_ofi_sizes sizes = {
        .batch_memory =
            given_or(facts->batch_memory, pash_pinned_message_memory(facts->least_lockable)),
        .is_reduced = buffer < LARGEST_BUFFER,
        .rxm_buffer = given_or(facts->rxm_buffer, buffer),
        .pin_room = facts->lockable == SIZE_MAX ? SIZE_MAX : facts->lockable / 8 * 7,
    };
    const size_t completions = size_queues(facts, &sizes);
    /* Connections are made on first use, so a large job is not refused for those of all peers. */
    const size_t connections =
        pash_min(facts->npes * sizes.rxm_sends * REQUEST_BYTES, facts->lockable / 4);
    sizes.rxm_needs = pool_bytes(sizes.rxm_buffer, sizes.rxm_receives) +
                      completions * COMPLETION_BYTES + connections;
    return sizes;
}

static void export(struct pash_ofi_sizes *sizes, const char *variable, size_t value)
{
    char text[32];

    if (getenv(variable))
        return;
    (void)snprintf(text, sizeof text, "%zu", value);
    if (setenv(variable, text, 0) != 0)
        pash_fatal_errno("pass sizes to libfabric", errno);
    sizes->exported[sizes->exported_count++] = variable;
    pash_debug("%s=%zu", variable, value);
}

void pash_ofi_sizes_export(struct pash_ofi_sizes *sizes)
{
    export(sizes, "FI_UNIVERSE_SIZE", sizes->rxm_universe);
    export(sizes, "FI_OFI_RXM_BUFFER_SIZE", sizes->rxm_buffer);
    /* A message that is cut in segments takes a buffer for each; a rendezvous takes one. */
    export(sizes, "FI_OFI_RXM_SAR_LIMIT", sizes->rxm_buffer);
    export(sizes, "FI_OFI_RXM_MSG_TX_SIZE", sizes->rxm_sends);
    export(sizes, "FI_OFI_RXM_MSG_RX_SIZE", sizes->rxm_receives);
    if (sizes->rxm_shares_receives)
        export(sizes, "FI_OFI_RXM_USE_SRX", 1);
    /* The cache keeps pages pinned after we have let them go. */
    if (sizes->is_reduced)
        export(sizes, "FI_MR_CACHE_MAX_COUNT", 0);
}

void pash_ofi_sizes_unexport(struct pash_ofi_sizes *sizes)
{
    while (sizes->exported_count > 0)
        (void)unsetenv(
            sizes->exported[--sizes->exported_count]); /* fails only for a malformed name */
}
