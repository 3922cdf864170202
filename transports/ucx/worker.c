#include "transports/ucx/worker.h"

#include "transports/host/cards.h"
#include "transports/host/limits.h"
#include "transports/host/loader.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/settings.h"
#include "util/thread.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#define TRIAL_TIME (3 * PASH_SECOND)
/* UCX's own queues on a card, at their default lengths. */
#define PINNED_BY_UCX (64 * PASH_MIB)
/* A card's segment holds this and UCX's header. */
#define CARD_MESSAGE (8 * PASH_KIB)

enum { SLOTS = 256, STEP_DESCRIPTORS = 32 };
/* A packed key has a part for each card and each GPU driver. */
enum { PLAIN_KEY = 64, CARD_KEY = 512 };

/* The worker's address follows this. */
struct name {
    _Alignas(max_align_t) struct pash_tcp_ports listeners;
};

const char *pash_ucx_describe_failure(struct pash_fabric *fabric, const char *action, int error)
{
    struct pash_ucx *ucx = (struct pash_ucx *)fabric;
    char limit[128] = "";

    pash_fabric_require_descriptors(STEP_DESCRIPTORS, action);
    if (fabric->pins && fabric->lockable != SIZE_MAX)
        (void)snprintf(limit, sizeof limit, "raise ulimit -l, which is %zu KiB, or ",
                       fabric->lockable / PASH_KIB);
    (void)snprintf(ucx->message, sizeof ucx->message,
                   "cannot %s with UCX%s%s: %s; %ssee what UCX_LOG_LEVEL=info prints, and that "
                   "UCX_TLS and UCX_NET_DEVICES name what ucx_info -d lists",
                   action, ucx->devices[0] ? " on " : "", ucx->devices, pash_ucx_strerror(error),
                   limit);
    return ucx->message;
}

void pash_ucx_require(struct pash_ucx *ucx, ucs_status_t status, const char *action)
{
    if (status != UCS_OK)
        pash_fatal("%s", pash_ucx_describe_failure(&ucx->fabric, action, pash_ucx_error(status)));
}

/* For the steps of opening, which may fail without ending the job. */
#define TRY(call, action)                                                                   \
    do {                                                                                    \
        const ucs_status_t status = (call);                                                 \
        if (status != UCS_OK)                                                               \
            return pash_ucx_describe_failure(&ucx->fabric, action, pash_ucx_error(status)); \
    } while (0)

static ucs_status_t open_context(ucp_context_h *context, int npes)
{
    const bool native = pash_settings.ofi_atomics == PASH_ATOMICS_NATIVE;
    const ucp_params_t parameters = {
        .field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS,
        .features = UCP_FEATURE_AM | UCP_FEATURE_RMA | UCP_FEATURE_WAKEUP |
                    (native ? UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64 : 0),
        .estimated_num_eps = (size_t)npes};
    ucp_config_t *configuration = NULL;

    ucs_status_t status = pash_ucp.config_read(NULL, NULL, &configuration);
    if (status != UCS_OK)
        return status;
    /* Left to guess, UCX may mix the card's atomics with the CPU's. */
    if (native && !getenv("UCX_ATOMIC_MODE"))
        status = pash_ucp.config_modify(configuration, "ATOMIC_MODE", "device");
    if (status == UCS_OK)
        status = pash_ucp.init_version(PASH_UCP_MAJOR, PASH_UCP_MINOR, &parameters, configuration,
                                       context);
    pash_ucp.config_release(configuration);
    return status;
}

static bool is_card(const char *transport)
{
    return strncmp(transport, "rc_", 3) == 0 || strncmp(transport, "dc_", 3) == 0;
}

static bool leaves_host(const char *transport)
{
    return is_card(transport) || strncmp(transport, "ud_", 3) == 0 ||
           strcmp(transport, "srd") == 0 || strcmp(transport, "tcp") == 0;
}

/* UCP tells of its transports only in print. Those marked "a" serve only to connect others. */
static void visit_transports(ucp_context_h context, pash_fabric_visitor *visit, void *argument)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);

    if (stream)
        pash_ucp.context_print_info(context, stream);
    if (!stream || fclose(stream) != 0)
        pash_fatal_errno("list UCX's transports", errno);
    for (const char *at = text; (at = strstr(at, " flags ")); at++) {
        char transport[32];
        char device[64];
        if (sscanf(at, " flags -%*c %31[^/]/%63s", transport, device) == 2 &&
            leaves_host(transport))
            visit(transport, device, argument);
    }
    free(text);
}

const char *pash_ucx_list(pash_fabric_visitor *visit, void *argument)
{
    ucp_context_h context = NULL;
    const ucs_status_t status = open_context(&context, 2);

    if (status != UCS_OK)
        return pash_ucp.status_string(status);
    visit_transports(context, visit, argument);
    pash_ucp.cleanup(context);
    return NULL;
}

/* Names the cards, or with none the interfaces. UCX chooses among them for each peer. */
static void note_transport(const char *transport, const char *device, void *argument)
{
    struct pash_ucx *ucx = argument;
    const bool is_tcp = strcmp(transport, "tcp") == 0;

    ucx->interfaces += is_tcp && strcmp(device, "lo") != 0;
    if (is_tcp && ucx->fabric.pins)
        return;
    if (!is_tcp && !ucx->fabric.pins)
        ucx->devices[0] = '\0';
    ucx->fabric.pins = !is_tcp;
    ucx->fabric.rma_is_passive |= is_card(transport);
    const size_t used = strlen(ucx->devices);
    (void)snprintf(ucx->devices + used, sizeof ucx->devices - used, "%s%s/%s", used ? "," : "",
                   transport, device);
}

static const char *read_abilities(struct pash_ucx *ucx, const struct pash_fabric_terms *job)
{
    struct pash_fabric *fabric = &ucx->fabric;
    ucp_context_attr_t attributes = {.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};

    visit_transports(ucx->context, note_transport, ucx);
    TRY(ucx->devices[0] ? UCS_OK : UCS_ERR_NO_DEVICE, "find a network between hosts");
    TRY(pash_ucp.context_query(ucx->context, &attributes), "list the kinds of memory");
    fabric->uses_sockets = !fabric->pins;
    fabric->registers_local = fabric->pins;
    fabric->reaches_devices =
        fabric->rma_is_passive && attributes.memory_types & UINT64_C(1) << UCS_MEMORY_TYPE_CUDA;
    fabric->native_atomics = pash_settings.ofi_atomics == PASH_ATOMICS_NATIVE;
    fabric->largest_transfer = SIZE_MAX;
    fabric->receive_slots = fabric->transmit_slots = SLOTS;
    fabric->pin_room = fabric->lockable == SIZE_MAX ? SIZE_MAX : fabric->lockable / 8 * 7;
    fabric->pinned_by_itself = fabric->pins ? PINNED_BY_UCX : 0;
    /* These must be the same on every PE, whichever has a card. */
    fabric->cheap_message = job->has_card ? CARD_MESSAGE : SIZE_MAX;
    fabric->key_size = job->has_card ? CARD_KEY : PLAIN_KEY;
    fabric->message_memory = pash_pinned_message_memory(job->has_card ? job->lockable : SIZE_MAX);
    return NULL;
}

static ucs_status_t create_worker(struct pash_ucx *ucx, const struct pash_fabric_terms *job)
{
    const ucp_worker_params_t parameters = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                            .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    /* So that a batch is one segment. What is sent must fit what is received. */
    struct pash_lent_variable segments[] = {{.name = "UCX_TCP_TX_SEG_SIZE", .value = "64k"},
                                            {.name = "UCX_TCP_RX_SEG_SIZE", .value = "64k"}};
    const bool lends = !job->has_card && !getenv(segments[0].name) && !getenv(segments[1].name);
    /* To choose between equal interfaces, UCX reads /proc/net whenever one wakes or goes idle, and
     * aborts if that has gone with the main thread. With one interface there is no choice. */
    struct pash_lent_variable preference = {.name = "UCX_TCP_PREFER_DEFAULT", .value = "n"};
    const struct pash_tcp_census earlier = pash_tcp_ports_count();

    pash_variables_lend(segments, lends ? PASH_COUNT(segments) : 0);
    pash_variables_lend(&preference, ucx->interfaces <= 1 ? 1 : 0);
    const ucs_status_t status = pash_ucp.worker_create(ucx->context, &parameters, &ucx->worker);
    pash_variables_take_back(&preference, 1);
    pash_variables_take_back(segments, PASH_COUNT(segments));
    ucx->listeners = pash_tcp_ports_since(earlier);
    return status;
}

static ucs_status_t set_handler(struct pash_ucx *ucx, unsigned id, ucp_am_recv_callback_t handler,
                                void *argument)
{
    return pash_ucp.worker_set_am_recv_handler(
        ucx->worker, &(ucp_am_handler_param_t){.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID |
                                                             UCP_AM_HANDLER_PARAM_FIELD_CB |
                                                             UCP_AM_HANDLER_PARAM_FIELD_ARG,
                                               .id = id,
                                               .cb = handler,
                                               .arg = argument});
}

static ucs_status_t note_trial(void *has_arrived, const void *header, size_t header_bytes,
                               void *data, size_t bytes, const ucp_am_recv_param_t *parameters)
{
    (void)header, (void)header_bytes, (void)data, (void)bytes, (void)parameters;
    *(bool *)has_arrived = true;
    return UCS_OK;
}

/* A card may start and yet connect to nothing. A job that did not ask for UCX is then better off
 * on TCP, so a message is sent to this PE itself. */
static const char *try_card(struct pash_ucx *ucx, int pe)
{
    static bool has_arrived;
    struct pash_fabric_contact own = {.pe = pe, .host = pash_host_name()};

    TRY(set_handler(ucx, PASH_UCX_TRIAL, note_trial, &has_arrived), "receive messages");
    (void)pash_ucx_name(&ucx->fabric, own.name, sizeof own.name);
    (void)pash_ucx_connect(&ucx->fabric, &own);
    void *request = pash_ucp.am_send_nbx(ucx->peers[pe].endpoint, PASH_UCX_TRIAL, NULL, 0, NULL, 0,
                                         &(ucp_request_param_t){0});
    TRY(UCS_PTR_IS_ERR(request) ? UCS_PTR_STATUS(request) : UCS_OK, "send a message");
    if (request)
        pash_ucp.request_free(request);
    for (const uint64_t began = pash_now(); !has_arrived && pash_now() - began < TRIAL_TIME;)
        if (pash_ucp.worker_progress(ucx->worker) == 0)
            (void)sched_yield();
    TRY(has_arrived ? UCS_OK : UCS_ERR_TIMED_OUT, "send a message");
    return NULL;
}

static const char *open_objects(struct pash_ucx *ucx, const struct pash_fabric_start *start,
                                ucp_am_recv_callback_t receive)
{
    ucp_worker_attr_t attributes = {.field_mask = UCP_WORKER_ATTR_FIELD_THREAD_MODE};

    TRY(open_context(&ucx->context, start->npes), "start the network");
    const char *failure = read_abilities(ucx, &start->job);
    if (failure)
        return failure;
    TRY(start->needs_card && !ucx->fabric.rma_is_passive ? UCS_ERR_NO_DEVICE : UCS_OK,
        "find an RDMA card");
    TRY(ucx->fabric.pinned_by_itself > ucx->fabric.lockable ? UCS_ERR_NO_MEMORY : UCS_OK,
        "pin the card's queues");
    TRY(create_worker(ucx, &start->job), "create a worker");
    TRY(pash_ucp.worker_query(ucx->worker, &attributes), "query the worker");
    TRY(attributes.thread_mode == UCS_THREAD_MODE_SINGLE ? UCS_ERR_UNSUPPORTED : UCS_OK,
        "share a worker among threads");
    TRY(pash_ucp.worker_get_efd(ucx->worker, &ucx->descriptor), "get the worker's descriptor");
    TRY(set_handler(ucx, PASH_UCX_MESSAGE, receive, ucx), "receive messages");
    return start->needs_card ? try_card(ucx, start->pe) : NULL;
}

static void explain_unused_card(struct pash_fabric_start *start)
{
    const char *variable = getenv("UCX_TLS") ? "UCX_TLS" : "UCX_NET_DEVICES";
    char card[PASH_CARD_NAME];

    if (!pash_cards_any(card))
        return;
    start->by_request = getenv(variable);
    if (start->by_request)
        (void)snprintf(start->unused_card, sizeof start->unused_card,
                       "the RDMA card %s is not used, with %s=%s", card, variable,
                       getenv(variable));
    else
        (void)snprintf(start->unused_card, sizeof start->unused_card,
                       "the RDMA card %s is not used: %s", card,
                       pash_card_has_active_port(card) ? "UCX does not offer it; see ucx_info -d"
                                                       : "it has no active port");
}

const char *pash_ucx_open_worker(struct pash_ucx *ucx, struct pash_fabric_start *start,
                                 ucp_am_recv_callback_t receive)
{
    *ucx = (struct pash_ucx){
        .fabric = {.provider = "ucx", .domain = ucx->devices, .lockable = pash_lockable()},
        .peers = pash_calloc((size_t)start->npes, sizeof *ucx->peers)};
    pash_make_room_for_sockets(start->npes);

    const sigset_t before = pash_signal_mask_fill();
    const char *failure = open_objects(ucx, start, receive);
    pash_signal_mask_restore(&before);
    if (failure)
        return failure;
    pash_congestion_open(&ucx->congestion, &ucx->listeners);
    if (ucx->fabric.uses_sockets)
        explain_unused_card(start);
    pash_debug("UCX %d.%u on %s, %s atomics", PASH_UCP_MAJOR, pash_ucp.minor, ucx->devices,
               ucx->fabric.native_atomics ? "native" : "cpu");
    return NULL;
}

/* Endpoints go with the worker. Closing each would wait for a peer that may have gone. */
void pash_ucx_close_worker(struct pash_ucx *ucx)
{
    /* UCX may abort, since /proc/net has gone with that thread. The process is ending anyway. */
    const bool can_close = !pash_main_thread_has_ended();

    if (ucx->worker && can_close)
        pash_ucp.worker_destroy(ucx->worker);
    if (ucx->context && can_close)
        pash_ucp.cleanup(ucx->context);
    pash_congestion_close(&ucx->congestion);
    free(ucx->peers);
    ucx->worker = NULL;
    ucx->context = NULL;
    ucx->peers = NULL;
}

/* Without the host's shared memory, so that native atomics all take the same way. */
size_t pash_ucx_name(struct pash_fabric *fabric, void *name, size_t room)
{
    struct pash_ucx *ucx = (struct pash_ucx *)fabric;
    const struct name own = {ucx->listeners};
    ucp_worker_attr_t attributes = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS |
                                                  UCP_WORKER_ATTR_FIELD_ADDRESS_FLAGS,
                                    .address_flags = UCP_WORKER_ADDRESS_FLAG_NET_ONLY};

    pash_ucx_require(ucx, pash_ucp.worker_query(ucx->worker, &attributes), "read its address");
    if (sizeof own + attributes.address_length > room)
        pash_fatal("UCX's address takes %zu bytes, which is too many; name fewer devices in "
                   "UCX_NET_DEVICES",
                   attributes.address_length);
    memcpy(name, &own, sizeof own);
    memcpy((char *)name + sizeof own, attributes.address, attributes.address_length);
    pash_ucp.worker_release_address(ucx->worker, attributes.address);
    return sizeof own + attributes.address_length;
}

static void note_broken(void *peer, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint;
    ((struct pash_ucx_peer *)peer)->error = pash_ucx_error(status);
}

/* The protocol watches for silence, so UCX's slower mode for handling a peer's errors is not used.
 */
uint64_t pash_ucx_connect(struct pash_fabric *fabric, const struct pash_fabric_contact *contact)
{
    struct pash_ucx *ucx = (struct pash_ucx *)fabric;
    struct pash_ucx_peer *peer = &ucx->peers[contact->pe];
    struct name theirs;
    char action[128];
    const ucp_ep_params_t parameters = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                                                      UCP_EP_PARAM_FIELD_ERR_HANDLER,
                                        .address = (const void *)(contact->name + sizeof theirs),
                                        .err_handler = {note_broken, peer}};

    memcpy(&theirs, contact->name, sizeof theirs);
    pash_congestion_add(&ucx->congestion, &theirs.listeners);
    (void)snprintf(action, sizeof action, "reach PE %d on %s", contact->pe, contact->host);
    if (!peer->endpoint)
        pash_ucx_require(ucx, pash_ucp.ep_create(ucx->worker, &parameters, &peer->endpoint),
                         action);
    return (uint64_t)contact->pe;
}
