#include "transports/ucx/fabric.h"

#include "transports/host/cards.h"
#include "transports/host/limits.h"
#include "transports/ucx/worker.h"
#include "util/error.h"
#include "util/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(struct pash_ucx_item) <= sizeof((struct pash_fabric_work){0}.reserved) &&
                   offsetof(struct pash_fabric_work, reserved) == 0,
               "an item is the start of its work");

struct registration {
    ucp_mem_h memory;
    ucs_memory_type_t type;
};

/* Packed, it is the address and then UCX's bytes. */
struct key {
    uint64_t address;
    ucp_rkey_h remote;
};

/* UCX's callbacks carry one pointer, which is the work's. */
static struct pash_ucx ucx;
struct pash_fabric *const pash_ucx_fabric = &ucx.fabric;

static void append(struct pash_ucx_queue *queue, struct pash_ucx_item *item)
{
    item->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = item;
    queue->last = item;
}

static struct pash_ucx_item *take_first(struct pash_ucx_queue *queue)
{
    struct pash_ucx_item *item = queue->first;
    if (item)
        queue->first = item->next;
    return item;
}

/* Messages */

static void fill(struct pash_ucx_item *buffer, const void *data, size_t bytes)
{
    buffer->bytes = bytes <= buffer->bytes ? bytes : 0;
    memcpy(buffer->data, data, buffer->bytes);
    append(&ucx.finished, buffer);
}

static ucs_status_t take_message(void *unused, const void *header, size_t header_bytes, void *data,
                                 size_t bytes, const ucp_am_recv_param_t *parameters)
{
    (void)unused, (void)header, (void)header_bytes;
    if (parameters->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV)
        return UCS_OK; /* ours are all eager, and this drops it */
    if (ucx.buffers.first) {
        fill(take_first(&ucx.buffers), data, bytes);
        return UCS_OK;
    }
    /* The peers' credit bounds how many these are. */
    struct pash_ucx_item *early = pash_calloc(1, sizeof *early + bytes);
    *early = (struct pash_ucx_item){.data = memcpy(early + 1, data, bytes), .bytes = bytes};
    append(&ucx.early, early);
    return UCS_OK;
}

static int receive(struct pash_fabric *fabric, void *data, size_t bytes, void *handle,
                   struct pash_fabric_work *work)
{
    struct pash_ucx_item *buffer = (struct pash_ucx_item *)work;
    struct pash_ucx_item *early = take_first(&ucx.early);

    (void)fabric, (void)handle;
    if (early) {
        *buffer = (struct pash_ucx_item){.data = data, .bytes = bytes};
        fill(buffer, early->data, early->bytes);
        free(early);
        return 0;
    }
    /* The one that was used last is still in the cache. */
    *buffer = (struct pash_ucx_item){ucx.buffers.first, data, bytes, 0};
    ucx.buffers.first = buffer;
    return 0;
}

static void finish(void *request, ucs_status_t status, void *work)
{
    struct pash_ucx_item *item = work;

    *item = (struct pash_ucx_item){.error = item->error ? item->error : pash_ucx_error(status)};
    append(&ucx.finished, item);
    if (request)
        pash_ucp.request_free(request);
}

static ucp_request_param_t parameters_for(struct pash_fabric_work *work, const void *handle)
{
    const struct registration *local = handle;

    *(struct pash_ucx_item *)work = (struct pash_ucx_item){0};
    return (ucp_request_param_t){
        .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
                        UCP_OP_ATTR_FIELD_MEMORY_TYPE | (local ? UCP_OP_ATTR_FIELD_MEMH : 0),
        .cb.send = finish,
        .user_data = work,
        .memory_type = local ? local->type : UCS_MEMORY_TYPE_HOST,
        .memh = local ? local->memory : NULL};
}

static void wake(struct pash_fabric *fabric)
{
    (void)fabric;
    ucx.is_armed = false;
    pash_ucx_require(&ucx, pash_ucp.worker_signal(ucx.worker), "wake the progress thread");
}

static int started(ucs_status_ptr_t request, struct pash_fabric_work *work)
{
    if (UCS_PTR_IS_ERR(request))
        return pash_ucx_error(UCS_PTR_STATUS(request));
    if (!request)
        finish(NULL, UCS_OK, work);
    else if (ucx.is_armed && work->kind == PASH_FABRIC_WORK_SEND)
        wake(&ucx.fabric); /* what UCX has queued moves only in a poll */
    return 0;
}

static int send_message(struct pash_fabric *fabric, uint64_t pe, const void *data, size_t bytes,
                        void *handle, struct pash_fabric_work *work)
{
    const struct pash_ucx_peer *peer = &ucx.peers[pe];
    ucp_request_param_t parameters = parameters_for(work, handle);

    (void)fabric;
    parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    parameters.flags = UCP_AM_SEND_FLAG_EAGER;
    return peer->error ? peer->error
                       : started(pash_ucp.am_send_nbx(peer->endpoint, PASH_UCX_MESSAGE, NULL, 0,
                                                      data, bytes, &parameters),
                                 work);
}

/* RMA */

static void note_put(void *request, ucs_status_t status, void *work)
{
    if (status != UCS_OK)
        ((struct pash_ucx_item *)work)->error = pash_ucx_error(status);
    pash_ucp.request_free(request);
}

/* A put's own completion only frees its source. The flush behind it says that it has landed. */
static int write_to(struct pash_fabric *fabric, struct pash_fabric_rma *rma, void *local,
                    size_t bytes)
{
    const struct pash_ucx_peer *peer = &ucx.peers[rma->peer];
    const struct key *key = rma->key;
    ucp_request_param_t parameters = parameters_for(&rma->work, rma->handle);

    (void)fabric;
    if (peer->error)
        return peer->error;
    parameters.cb.send = note_put;
    void *put = pash_ucp.put_nbx(peer->endpoint, local, bytes, key->address + rma->offset,
                                 key->remote, &parameters);
    if (UCS_PTR_IS_ERR(put))
        return pash_ucx_error(UCS_PTR_STATUS(put));
    parameters.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
    parameters.cb.send = finish;
    return started(pash_ucp.ep_flush_nbx(peer->endpoint, &parameters), &rma->work);
}

static int read_from(struct pash_fabric *fabric, struct pash_fabric_rma *rma, void *local,
                     size_t bytes)
{
    const struct pash_ucx_peer *peer = &ucx.peers[rma->peer];
    const struct key *key = rma->key;
    const ucp_request_param_t parameters = parameters_for(&rma->work, rma->handle);

    (void)fabric;
    return peer->error
               ? peer->error
               : started(pash_ucp.get_nbx(peer->endpoint, local, bytes, key->address + rma->offset,
                                          key->remote, &parameters),
                         &rma->work);
}

/* Each one fetches, since only then does its completion say that it was applied. */
static int atomic(struct pash_fabric *fabric, struct pash_fabric_rma *rma, const struct pash_op *op)
{
    static const ucp_atomic_op_t opcodes[PASH_AMO_COUNT] = {
        [PASH_AMO_READ] = UCP_ATOMIC_OP_ADD,
        [PASH_AMO_SET] = UCP_ATOMIC_OP_SWAP,
        [PASH_AMO_COMPARE_SWAP] = UCP_ATOMIC_OP_CSWAP,
        [PASH_AMO_ADD] = UCP_ATOMIC_OP_ADD,
        [PASH_AMO_AND] = UCP_ATOMIC_OP_AND,
        [PASH_AMO_OR] = UCP_ATOMIC_OP_OR,
        [PASH_AMO_XOR] = UCP_ATOMIC_OP_XOR,
    };
    const struct pash_ucx_peer *peer = &ucx.peers[rma->peer];
    const struct key *key = rma->key;
    ucp_request_param_t parameters = parameters_for(&rma->work, NULL);

    (void)fabric;
    if (peer->error)
        return peer->error;
    if (op->amo == PASH_AMO_READ)
        rma->operand.wide = 0;
    /* A compare-swap takes the comparand as its operand, and the new value where the old will go.
     */
    rma->result = rma->operand;
    parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER;
    parameters.datatype = ucp_dt_make_contig(op->bytes);
    parameters.reply_buffer = &rma->result;
    return started(
        pash_ucp.atomic_op_nbx(peer->endpoint, opcodes[op->amo],
                               op->amo == PASH_AMO_COMPARE_SWAP ? &rma->compare : &rma->operand, 1,
                               key->address + rma->offset, key->remote, &parameters),
        &rma->work);
}

/* Memory */

static int register_memory(struct pash_fabric *fabric, void *start, size_t bytes,
                           enum pash_fabric_access access, const struct pash_device *device,
                           void **handle)
{
    struct registration made = {.type = device ? UCS_MEMORY_TYPE_CUDA : UCS_MEMORY_TYPE_HOST};
    const unsigned local = UCP_MEM_MAP_PROT_LOCAL_READ | UCP_MEM_MAP_PROT_LOCAL_WRITE;
    const unsigned remote = UCP_MEM_MAP_PROT_REMOTE_READ | UCP_MEM_MAP_PROT_REMOTE_WRITE;
    const ucp_mem_map_params_t parameters = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                      UCP_MEM_MAP_PARAM_FIELD_PROT | UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE,
        .address = start,
        .length = bytes,
        .prot = access == PASH_FABRIC_ACCESS_SOURCE   ? UCP_MEM_MAP_PROT_LOCAL_READ
                : access == PASH_FABRIC_ACCESS_WINDOW ? local | remote
                                                      : local,
        .memory_type = made.type};

    (void)fabric;
    if (device && !device->enter(device, start))
        return ENODEV;
    const ucs_status_t status = pash_ucp.mem_map(ucx.context, &parameters, &made.memory);
    if (device)
        device->leave(device);
    if (status != UCS_OK) {
        pash_debug("cannot register %zu bytes: %s", bytes, pash_ucp.status_string(status));
        return ENOMEM;
    }
    *handle = memcpy(pash_calloc(1, sizeof made), &made, sizeof made);
    return 0;
}

static void deregister(struct pash_fabric *fabric, void *handle)
{
    (void)fabric;
    pash_ucx_require(&ucx, pash_ucp.mem_unmap(ucx.context, ((struct registration *)handle)->memory),
                     "deregister memory");
    free(handle);
}

static void pack_key(struct pash_fabric *fabric, void *handle, const void *start, void *packed)
{
    const struct registration *registration = handle;
    const uint64_t address = (uintptr_t)start;
    void *bytes = NULL;
    size_t size = 0;

    pash_ucx_require(&ucx, pash_ucp.rkey_pack(ucx.context, registration->memory, &bytes, &size),
                     "pack a key");
    if (sizeof address + size > fabric->key_size)
        pash_fatal(
            "UCX's key takes %zu bytes, which is too many; name fewer transports in UCX_TLS, "
            "or fewer devices in UCX_NET_DEVICES",
            size);
    memset(packed, 0, fabric->key_size);
    memcpy(packed, &address, sizeof address);
    memcpy((char *)packed + sizeof address, bytes, size);
    pash_ucp.rkey_buffer_release(bytes);
}

static void *unpack_key(struct pash_fabric *fabric, uint64_t pe, const void *packed)
{
    struct key *key = pash_calloc(1, sizeof *key);

    (void)fabric;
    memcpy(&key->address, packed, sizeof key->address);
    if (!ucx.peers[pe].error) /* else nothing will use it */
        pash_ucx_require(&ucx,
                         pash_ucp.ep_rkey_unpack(ucx.peers[pe].endpoint,
                                                 (const char *)packed + sizeof key->address,
                                                 &key->remote),
                         "unpack a key");
    return key;
}

static void free_key(void *key)
{
    if (((struct key *)key)->remote)
        pash_ucp.rkey_destroy(((struct key *)key)->remote);
    free(key);
}

/* Events */

static size_t poll_worker(struct pash_fabric *fabric, struct pash_fabric_event *events)
{
    size_t count = 0;

    pash_congestion_review(&ucx.congestion, fabric->connections);
    /* Sends that were done at once must not hide what has arrived, nor early messages pile up. */
    if (!ucx.early.first)
        (void)pash_ucp.worker_progress(ucx.worker);
    for (struct pash_ucx_item *item;
         count < PASH_FABRIC_EVENTS_AT_ONCE && (item = take_first(&ucx.finished));)
        events[count++] =
            (struct pash_fabric_event){(struct pash_fabric_work *)item, item->bytes, item->error};
    return count;
}

static bool arm(struct pash_fabric *fabric, int *descriptor)
{
    (void)fabric;
    *descriptor = ucx.descriptor;
    /* Arming is only good after a poll that found nothing. */
    if (pash_ucp.worker_progress(ucx.worker) > 0 || ucx.finished.first)
        return false;
    const ucs_status_t status = pash_ucp.worker_arm(ucx.worker);
    if (status != UCS_ERR_BUSY)
        pash_ucx_require(&ucx, status, "wait for the network");
    ucx.is_armed = status == UCS_OK;
    return ucx.is_armed;
}

/* Set-up */

static struct pash_fabric_terms terms(struct pash_fabric *fabric)
{
    char card[PASH_CARD_NAME];

    (void)fabric;
    return (struct pash_fabric_terms){.lockable = pash_lockable(),
                                      .has_card = pash_cards_any(card),
                                      .caps_pauses = pash_congestion_can_cap()};
}

static void close_fabric(struct pash_fabric *fabric)
{
    (void)fabric;
    pash_ucx_close_worker(&ucx);
    for (struct pash_ucx_item *early; (early = take_first(&ucx.early));)
        free(early);
}

/* It has one provider, so a second can only be asked for after that one failed. */
static const char *open_fabric(struct pash_fabric *fabric, struct pash_fabric_start *start)
{
    if (start->provider > 0)
        return start->failure;
    const char *failure = pash_ucx_open_worker(&ucx, start, take_message);
    if (failure)
        close_fabric(fabric);
    return failure;
}

static void agreed(struct pash_fabric *fabric, const struct pash_fabric_start *start,
                   const struct pash_peer_directory *directory)
{
    (void)directory;
    if (!fabric->uses_sockets)
        return;
    fabric->pause_unconnected = pash_congestion_longest_pause(false);
    fabric->pause_connected =
        pash_congestion_longest_pause(ucx.congestion.capping && start->job.caps_pauses);
}

const struct pash_fabric_ops pash_ucx_ops = {
    .setting = "ucx",
    .title = "UCX",
    .load = pash_ucx_library_load,
    .list = pash_ucx_list,
    .terms = terms,
    .open = open_fabric,
    .name = pash_ucx_name,
    .agreed = agreed,
    .connect = pash_ucx_connect,
    .close = close_fabric,
    .describe_failure = pash_ucx_describe_failure,
    .strerror = pash_ucx_strerror,
    .register_memory = register_memory,
    .deregister = deregister,
    .pack_key = pack_key,
    .unpack_key = unpack_key,
    .free_key = free_key,
    .receive = receive,
    .send = send_message,
    .write = write_to,
    .read = read_from,
    .atomic = atomic,
    .poll = poll_worker,
    .arm = arm,
    .wake = wake,
};
