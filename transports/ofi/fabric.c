#include "transports/ofi/fabric.h"

#include "transports/ofi/congestion.h"
#include "transports/ofi/domains.h"
#include "transports/ofi/providers.h"
#include "transports/ofi/sizing.h"
#include "transports/ofi/wire.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/leak_checker.h"
#include "util/settings.h"

#include <errno.h>
#include <pthread.h>
#include <rdma/fi_cm.h>
#include <signal.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>

/* libfabric 2 deprecates wait sets, which we use only with a provider of libfabric 1. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

enum { MOST_SLOTS = 256, MOST_ARRIVALS = 1 << 17, KEY_ATTEMPTS = 1 << 16 };

struct pash_fabric_traits pash_fabric;

static struct {
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_wait *wait_set;
    struct fid_cq *queue;
    struct fid_av *addresses;
    struct fid_ep *endpoint;
    int descriptor;
    int mr_mode;
    uint64_t last_key;
} ofi;

static const enum fi_op native_ops[PASH_AMO_COUNT] = {
    [PASH_AMO_READ] = FI_ATOMIC_READ,   [PASH_AMO_SET] = FI_ATOMIC_WRITE,
    [PASH_AMO_COMPARE_SWAP] = FI_CSWAP, [PASH_AMO_ADD] = FI_SUM,
    [PASH_AMO_AND] = FI_BAND,           [PASH_AMO_OR] = FI_BOR,
    [PASH_AMO_XOR] = FI_BXOR,
};

const char *pash_fabric_strerror(int error)
{
    return pash_libfabric.strerror(error);
}

const char *pash_fabric_describe_failure(const char *action, int error)
{
    static char text[512];
    char remedy[128] = "see what FI_LOG_LEVEL=warn prints";

    if (error == FI_EMFILE || error == ENFILE)
        pash_fatal_errno(action, error);
    pash_require_descriptors(PASH_STEP_DESCRIPTORS, action);
    if ((error == FI_ENOMEM || error == EPERM) && pash_lockable() != SIZE_MAX)
        (void)snprintf(remedy, sizeof remedy, "raise ulimit -l, which is %zu KiB",
                       pash_lockable() / PASH_KIB);
    else if (error == FI_ENOMEM)
        (void)snprintf(remedy, sizeof remedy, "free some memory, or raise ulimit -l or ulimit -v");
    (void)snprintf(text, sizeof text, "cannot %s with provider %s on %s: %s; %s", action,
                   pash_fabric.provider, pash_fabric.domain, pash_fabric_strerror(error), remedy);
    return text;
}

static void check(ssize_t result, const char *action)
{
    if (result < 0)
        pash_fatal("%s", pash_fabric_describe_failure(action, (int)-result));
}

/* For the steps of opening, which may fail without ending the job. */
#define TRY(call, action)                                         \
    do {                                                          \
        const int result = (call);                                \
        if (result < 0)                                           \
            return pash_fabric_describe_failure(action, -result); \
    } while (0)

/* Each peer in use takes a socket, and two while both sides connect at once. */
static void make_room_for_sockets(int npes)
{
    const rlim_t wanted = 2 * (rlim_t)npes + 512;
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= wanted)
        return;
    limit.rlim_cur = wanted < limit.rlim_max ? wanted : limit.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &limit); /* running out is reported if it happens */
}

/* These have a descriptor, but only a thread of their own would stir it. */
static bool descriptor_is_deaf(void)
{
    static const char *const providers[] = {"sockets", "psm2", "psm3"};
    for (size_t i = 0; i < PASH_COUNT(providers); i++)
        if (strcmp(pash_fabric.provider, providers[i]) == 0)
            return true;
    return false;
}

/* A card with queues of its own sizes them from ours, and they hold the peers' messages too. */
static size_t queue_size(int npes)
{
    const bool in_software = pash_fabric.uses_sockets || strchr(pash_fabric.provider, ';');
    const size_t arrivals = pash_min(2 * PASH_WIRE_CREDITS * (size_t)npes, MOST_ARRIVALS);
    return pash_fabric.receive_slots + pash_fabric.transmit_slots + (in_software ? 0 : arrivals);
}

static const char *open_queue(int npes)
{
    struct fi_cq_attr attributes = {
        .size = queue_size(npes), .format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};

    /* net's fi_trywait does nothing, so its descriptor would stay readable for ever after the first
     * completion. Waiting on a wait set does clear it. */
    if (strcmp(pash_fabric.provider, "net") == 0) {
        struct fi_wait_attr wait = {.wait_obj = FI_WAIT_FD};
        TRY(fi_wait_open(ofi.fabric, &wait, &ofi.wait_set), "open a wait set");
        attributes.wait_obj = FI_WAIT_SET;
        attributes.wait_set = ofi.wait_set;
    }
    ofi.descriptor = -1;
    if (!descriptor_is_deaf() && fi_cq_open(ofi.domain, &attributes, &ofi.queue, NULL) == 0) {
        struct fid *owner = ofi.wait_set ? &ofi.wait_set->fid : &ofi.queue->fid;
        if (fi_control(owner, FI_GETWAIT, &ofi.descriptor) != 0)
            ofi.descriptor = -1;
        return NULL;
    }
    attributes.wait_obj = FI_WAIT_NONE;
    ofi.queue = NULL;
    TRY(fi_cq_open(ofi.domain, &attributes, &ofi.queue, NULL), "open a completion queue");
    return NULL;
}

static bool has_atomic(enum fi_datatype type, enum fi_op op)
{
    size_t count;
    if (op == FI_CSWAP)
        return fi_compare_atomicvalid(ofi.endpoint, type, op, &count) == 0;
    return fi_fetch_atomicvalid(ofi.endpoint, type, op, &count) == 0 &&
           (op == FI_ATOMIC_READ || fi_atomicvalid(ofi.endpoint, type, op, &count) == 0);
}

static const char *check_atomics(void)
{
    for (size_t i = 0; i < PASH_AMO_COUNT; i++)
        if (!has_atomic(FI_UINT32, native_ops[i]) || !has_atomic(FI_UINT64, native_ops[i]))
            return "the provider lacks some of the atomics that SHMEM_OFI_ATOMICS=native needs; "
                   "use SHMEM_OFI_ATOMICS=cpu";
    return NULL;
}

static void read_traits(const struct fi_info *info)
{
    ofi.mr_mode = info->domain_attr->mr_mode;
    /* Providers may still answer in the terms of libfabric 1.4, where 1 is FI_MR_BASIC. */
    if (ofi.mr_mode == 1)
        ofi.mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    pash_fabric = (struct pash_fabric_traits){
        .provider = info->fabric_attr->prov_name,
        .domain = info->domain_attr->name,
        .uses_sockets = pash_provider_uses_sockets(info),
        .on_loopback = pash_domain_is_loopback(info),
        .pins = ofi.mr_mode & FI_MR_ALLOCATED && !pash_provider_uses_sockets(info),
        .has_hmem = info->caps & FI_HMEM,
        .registers_local = ofi.mr_mode & FI_MR_LOCAL,
        .native_atomics = pash_settings.ofi_atomics == PASH_ATOMICS_NATIVE,
        .inject_size = info->tx_attr->inject_size,
        .largest_transfer = info->ep_attr->max_msg_size,
        .receive_slots = pash_min(info->rx_attr->size, MOST_SLOTS),
        .transmit_slots = pash_min(info->tx_attr->size, MOST_SLOTS),
    };
    const bool streams = pash_fabric.uses_sockets && !strchr(pash_fabric.provider, ';');
    pash_fabric.cheap_message =
        pash_min(streams ? 32 * PASH_KIB : 16 * PASH_KIB, pash_fabric.largest_transfer);
}

static void choose_congestion_control(void)
{
    _Alignas(max_align_t) char name[PASH_TRANSPORT_ADDRESS_MAX] = {0};
    size_t size = sizeof name;

    pash_fabric_name(name, &size);
    pash_congestion_open(name);
}

static const char *open_objects(int npes)
{
    struct fi_av_attr table = {.type = FI_AV_TABLE, .count = (size_t)npes};

    TRY(pash_libfabric.fabric(ofi.info->fabric_attr, &ofi.fabric, NULL), "open the fabric");
    TRY(fi_domain(ofi.fabric, ofi.info, &ofi.domain, NULL), "open the network device");
    const char *failure = open_queue(npes);
    if (failure)
        return failure;
    pash_fabric.must_be_polled = ofi.descriptor < 0;
    TRY(fi_av_open(ofi.domain, &table, &ofi.addresses, NULL), "open an address vector");
    TRY(fi_endpoint(ofi.domain, ofi.info, &ofi.endpoint, NULL), "open an endpoint");
    TRY(fi_ep_bind(ofi.endpoint, &ofi.addresses->fid, 0), "bind the address vector");
    TRY(fi_ep_bind(ofi.endpoint, &ofi.queue->fid, FI_TRANSMIT | FI_RECV), "bind the queue");
    TRY(fi_enable(ofi.endpoint), "enable the endpoint");
    return pash_fabric.native_atomics ? check_atomics() : NULL;
}

const char *pash_fabric_open(const struct fi_info *info, int npes)
{
    sigset_t blocked;
    sigset_t before;

    ofi.info = pash_libfabric.dupinfo(info);
    if (!ofi.info)
        pash_fatal_errno("describe the network to libfabric", ENOMEM);
    read_traits(ofi.info);
    /* So that another job's RMA, sent to an address that we have inherited, matches no key. */
    if (getrandom(&ofi.last_key, sizeof ofi.last_key, GRND_NONBLOCK) < 0)
        ofi.last_key = pash_now();
    ofi.last_key >>= 1; /* it must never count up to FI_KEY_NOTAVAIL */
    /* Only RMA needs delivery completion, and asks for it; batches have acknowledgements. */
    ofi.info->tx_attr->op_flags = 0;
    if (pash_fabric.uses_sockets)
        make_room_for_sockets(npes);

    /* Threads that the provider starts must not take the user's signals. */
    (void)sigfillset(&blocked);
    (void)sigdelset(&blocked, SIGSEGV);
    (void)sigdelset(&blocked, SIGBUS);
    (void)pthread_sigmask(SIG_BLOCK, &blocked, &before);
    const char *failure = open_objects(npes);
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        return failure;

    if (pash_fabric.uses_sockets)
        choose_congestion_control();
    pash_debug("libfabric %u.%u, provider %s on %s, mr_mode %#x, %s atomics, %s wait descriptor",
               FI_MAJOR(pash_libfabric.version), FI_MINOR(pash_libfabric.version),
               pash_fabric.provider, pash_fabric.domain, (unsigned)ofi.mr_mode,
               pash_fabric.native_atomics ? "native" : "cpu", ofi.descriptor < 0 ? "no" : "a");
    return NULL;
}

/* Every object starts with its struct fid. NULL is for one that was never opened. */
static void close_object(void *object, const char *what)
{
    const int result = object ? fi_close(object) : 0;
    if (result != 0)
        pash_debug("cannot close %s: %s", what, pash_fabric_strerror(-result));
}

void pash_fabric_stop(void)
{
    /* Regions that are bound to the endpoint must be closed before it: see fi_mr(3). */
    if (!(ofi.mr_mode & FI_MR_ENDPOINT))
        close_object(ofi.endpoint, "the endpoint");
}

void pash_fabric_close(void)
{
    if (ofi.mr_mode & FI_MR_ENDPOINT)
        close_object(ofi.endpoint, "the endpoint");
    close_object(ofi.addresses, "the address vector");
    close_object(ofi.queue, "the completion queue");
    close_object(ofi.wait_set, "the wait set");
    close_object(ofi.domain, "the domain");
    close_object(ofi.fabric, "the fabric");
    pash_congestion_close();
    pash_libfabric.freeinfo(ofi.info);
    memset(&ofi, 0, sizeof ofi);
    pash_fabric.provider = pash_fabric.domain = "closed";
}

void pash_fabric_name(void *name, size_t *size)
{
    check(fi_getname(&ofi.endpoint->fid, name, size), "read the endpoint's address");
}

fi_addr_t pash_fabric_insert(const void *name, int pe)
{
    fi_addr_t address = FI_ADDR_NOTAVAIL;
    const int inserted = fi_av_insert(ofi.addresses, name, 1, &address, 0, NULL);
    if (inserted != 1)
        pash_fatal("provider %s on %s cannot use the address of PE %d: %s; set SHMEM_OFI_DOMAIN to "
                   "a network that all hosts share",
                   pash_fabric.provider, pash_fabric.domain, pe,
                   pash_fabric_strerror(inserted < 0 ? -inserted : FI_EADDRNOTAVAIL));
    pash_congestion_add_peer(name);
    return address;
}

static uint64_t next_key(void)
{
    const size_t bytes = ofi.info->domain_attr->mr_key_size;
    ofi.last_key++;
    return bytes > 0 && bytes < 8 ? ofi.last_key & ((UINT64_C(1) << 8 * bytes) - 1) : ofi.last_key;
}

int pash_fabric_register(void *start, size_t bytes, enum pash_access access,
                         const struct pash_device *device, struct pash_registration *registration)
{
    const struct iovec range = {start, bytes};
    struct fi_mr_attr attributes = {.mr_iov = &range, .iov_count = 1, .access = access};
    struct fid_mr *region = NULL;
    int result = -FI_ENOKEY;

    if (device) {
        attributes.iface = FI_HMEM_CUDA;
        attributes.device.cuda = device->ordinal;
    }
    if (device && !device->enter(device, start))
        return ENODEV;
    /* Short keys of ours wrap around to ones that are still in use. */
    const int attempts = ofi.mr_mode & FI_MR_PROV_KEY ? 1 : KEY_ATTEMPTS;
    for (int attempt = 0; result == -FI_ENOKEY && attempt < attempts; attempt++) {
        attributes.requested_key = ofi.mr_mode & FI_MR_PROV_KEY ? 0 : next_key();
        result = fi_mr_regattr(ofi.domain, &attributes, 0, &region);
    }
    if (device)
        device->leave(device);
    if (result == 0 && ofi.mr_mode & FI_MR_ENDPOINT) {
        result = fi_mr_bind(region, &ofi.endpoint->fid, 0);
        if (result == 0)
            result = fi_mr_enable(region);
        if (result != 0)
            close_object(region, "a memory region");
    }
    if (result != 0) {
        pash_debug("cannot register %zu bytes: %s", bytes, pash_fabric_strerror(-result));
        return -result < FI_ERRNO_OFFSET ? -result : ENOMEM;
    }
    *registration = (struct pash_registration){
        .region = region,
        .descriptor = fi_mr_desc(region),
        .key = fi_mr_key(region),
        .address = ofi.mr_mode & FI_MR_VIRT_ADDR ? (uintptr_t)start : 0,
    };
    return 0;
}

void pash_fabric_deregister(struct pash_registration *registration)
{
    /* The owner may now free the memory, so peers must really have lost it. */
    if (registration->region)
        check(fi_close(&registration->region->fid), "deregister memory");
    *registration = (struct pash_registration){0};
}

int pash_fabric_receive(void *data, size_t bytes, void *descriptor, struct pash_work *work)
{
    const ssize_t result = fi_recv(ofi.endpoint, data, bytes, descriptor, FI_ADDR_UNSPEC, work);
    if (result != -FI_EAGAIN)
        check(result, "post a receive buffer");
    return (int)-result;
}

int pash_fabric_inject(fi_addr_t peer, const void *data, size_t bytes)
{
    return (int)-fi_inject(ofi.endpoint, data, bytes, peer);
}

static bool queue_is_full(void)
{
    return pash_fabric.transmitting >= pash_fabric.transmit_slots;
}

static int count_started(ssize_t result)
{
    pash_fabric.transmitting += result == 0;
    return (int)-result;
}

int pash_fabric_send(fi_addr_t peer, const void *data, size_t bytes, void *descriptor,
                     struct pash_work *work)
{
    if (queue_is_full())
        return FI_EAGAIN;
    return count_started(fi_send(ofi.endpoint, data, bytes, descriptor, peer, work));
}

int pash_fabric_move(struct pash_rma *rma, bool writes, void *local, size_t bytes)
{
    const struct fi_msg_rma message = {
        .msg_iov = &rma->vectors.bulk.local,
        .desc = &rma->descriptor,
        .iov_count = 1,
        .addr = rma->peer,
        .rma_iov = &rma->vectors.bulk.remote,
        .rma_iov_count = 1,
        .context = &rma->work,
    };

    if (queue_is_full())
        return FI_EAGAIN;
    rma->vectors.bulk.local = (struct iovec){local, bytes};
    rma->vectors.bulk.remote = (struct fi_rma_iov){rma->address, bytes, rma->key};
    return count_started(
        writes ? fi_writemsg(ofi.endpoint, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE)
               : fi_readmsg(ofi.endpoint, &message, FI_COMPLETION));
}

int pash_fabric_atomic(struct pash_rma *rma, const struct pash_op *op)
{
    __typeof__(rma->vectors.atomic) *vectors = &rma->vectors.atomic;
    void **descriptor = &rma->descriptor;
    const struct fi_msg_atomic message = {
        .msg_iov = &vectors->operand,
        .desc = descriptor,
        .iov_count = 1,
        .addr = rma->peer,
        .rma_iov = &vectors->remote,
        .rma_iov_count = 1,
        .datatype = op->bytes == 4 ? FI_UINT32 : FI_UINT64,
        .op = native_ops[op->amo],
        .context = &rma->work,
    };

    if (queue_is_full())
        return FI_EAGAIN;
    if (op->bytes == 4) {
        rma->operand.narrow = (uint32_t)op->operand;
        rma->compare.narrow = (uint32_t)op->compare;
    } else {
        rma->operand.wide = op->operand;
        rma->compare.wide = op->compare;
    }
    vectors->operand = (struct fi_ioc){&rma->operand, 1};
    vectors->compare = (struct fi_ioc){&rma->compare, 1};
    vectors->result = (struct fi_ioc){&rma->result, 1};
    vectors->remote = (struct fi_rma_ioc){rma->address, 1, rma->key};
    /* fi_atomic(3) implies delivery for those that fetch, but cxi flushes only when asked. */
    const uint64_t flags = FI_COMPLETION | FI_DELIVERY_COMPLETE;
    if (op->amo == PASH_AMO_COMPARE_SWAP)
        return count_started(fi_compare_atomicmsg(ofi.endpoint, &message, &vectors->compare,
                                                  descriptor, 1, &vectors->result, descriptor, 1,
                                                  flags));
    if (op->local || op->amo == PASH_AMO_READ)
        return count_started(
            fi_fetch_atomicmsg(ofi.endpoint, &message, &vectors->result, descriptor, 1, flags));
    return count_started(fi_atomicmsg(ofi.endpoint, &message, flags));
}

static struct pash_event make_event(struct pash_work *work, size_t bytes, int error)
{
    if (work && work->kind != PASH_WORK_RECEIVE)
        pash_fabric.transmitting--;
    return (struct pash_event){work, bytes, error};
}

size_t pash_fabric_poll(struct pash_event events[PASH_EVENTS_AT_ONCE])
{
    struct fi_cq_msg_entry entries[PASH_EVENTS_AT_ONCE];
    pash_leaks_ignore(); /* net leaks as it accepts connections, which it does in here */
    ssize_t count = fi_cq_read(ofi.queue, entries, PASH_EVENTS_AT_ONCE);
    pash_leaks_heed();

    if (count == -FI_EAVAIL) {
        struct fi_cq_err_entry failure = {0};
        count = fi_cq_readerr(ofi.queue, &failure, 0);
        if (count > 0) {
            /* Some providers report the error negated. */
            const int error = failure.err < 0 ? -failure.err : failure.err;
            events[0] = make_event(failure.op_context, 0, error ? error : FI_EOTHER);
            return 1;
        }
    }
    if (count == -FI_EAGAIN || count == -FI_EINTR)
        return 0;
    check(count, "read the completion queue");
    for (ssize_t i = 0; i < count; i++)
        events[i] = make_event(entries[i].op_context, entries[i].len, 0);
    return (size_t)count;
}

bool pash_fabric_may_sleep(int *descriptor)
{
    struct fid *queue = &ofi.queue->fid;

    *descriptor = ofi.descriptor;
    if (ofi.descriptor < 0)
        return true;
    if (ofi.wait_set) {
        pash_leaks_ignore();
        const bool timed_out = fi_wait(ofi.wait_set, 0) != 0;
        pash_leaks_heed();
        return timed_out;
    }
    const int result = fi_trywait(ofi.fabric, &queue, 1);
    if (result != 0 && result != -FI_EAGAIN)
        *descriptor = -1;
    return result != -FI_EAGAIN;
}

void pash_fabric_wake(void)
{
    (void)fi_cq_signal(ofi.queue); /* where it is not supported, the sleep is bounded anyway */
}
