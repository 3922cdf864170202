/* This PE's one endpoint, with the provider's modes and limits dealt with. The caller serialises
 * all calls. Those that return int give 0 or a positive error number, FI_EAGAIN meaning retry. */
#ifndef PASH_TRANSPORTS_OFI_FABRIC_H
#define PASH_TRANSPORTS_OFI_FABRIC_H

#include "transports/transport.h"
#include "util/compiler.h"

#include <rdma/fabric.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

struct pash_fabric_traits {
    const char *provider;
    const char *domain;
    bool uses_sockets;
    bool on_loopback;
    bool has_hmem;
    bool pins;            /* registering memory locks it */
    bool registers_local; /* host buffers need a descriptor too */
    bool native_atomics;
    bool must_be_polled; /* nothing wakes a sleeper, and peers' RMA may advance only in a poll */
    size_t inject_size;
    size_t largest_transfer;
    size_t cheap_message; /* above this the provider turns to a slower protocol */
    size_t receive_slots;
    size_t transmit_slots;
    size_t transmitting; /* operations whose completion is still to come */
};

extern PASH_HIDDEN struct pash_fabric_traits pash_fabric;

enum pash_access {
    PASH_ACCESS_WINDOW = FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE,
    PASH_ACCESS_MESSAGES = FI_SEND | FI_RECV,
    PASH_ACCESS_SOURCE = FI_WRITE,
    PASH_ACCESS_DEST = FI_READ,
    PASH_ACCESS_OPERANDS = FI_READ | FI_WRITE,
};

struct pash_registration {
    struct fid_mr *region; /* NULL when empty */
    void *descriptor;
    uint64_t key;
    uint64_t address; /* by which peers name its first byte */
    size_t pinned;    /* for the owner: what it counts against the limit on locked memory */
};

enum pash_work_kind { PASH_WORK_RECEIVE, PASH_WORK_SEND, PASH_WORK_RMA };

/* Starts whatever is handed to the provider, which owns `scratch` until the completion. */
struct pash_work {
    struct fi_context2 scratch;
    enum pash_work_kind kind;
};

/* One read, write or atomic. It holds its vectors, which FI_ASYNC_IOV lets the provider keep, and
 * its operands, so for an atomic it must itself be registered. */
struct pash_rma {
    struct pash_work work;
    fi_addr_t peer;
    uint64_t key;
    uint64_t address;
    void *descriptor;
    union {
        struct {
            struct iovec local;
            struct fi_rma_iov remote;
        } bulk;
        struct {
            struct fi_ioc operand, compare, result;
            struct fi_rma_ioc remote;
        } atomic;
    } vectors;
    union {
        uint32_t narrow;
        uint64_t wide;
    } operand, compare, result;
};

struct pash_event {
    struct pash_work *work; /* may be NULL for an error */
    size_t bytes;           /* of a received message */
    int error;
};

enum { PASH_EVENTS_AT_ONCE = 16 };

/* Returns NULL, or what failed; it must be stopped and closed either way. */
const char *pash_fabric_open(const struct fi_info *info, int npes);
/* "cannot ACTION with provider ...", with the remedy, in a static buffer. */
const char *pash_fabric_describe_failure(const char *action, int error);

/* These end the job on failure. */
void pash_fabric_name(void *name, size_t *size);
fi_addr_t pash_fabric_insert(const void *name, int pe);
/* Stop, deregister everything, close, and only then free what the provider was given. */
void pash_fabric_stop(void);
void pash_fabric_close(void);

/* Returns 0 or an errno. `device` is NULL for host memory. */
int pash_fabric_register(void *start, size_t bytes, enum pash_access access,
                         const struct pash_device *device, struct pash_registration *registration);
void pash_fabric_deregister(struct pash_registration *registration);

int pash_fabric_receive(void *data, size_t bytes, void *descriptor, struct pash_work *work);
/* Up to inject_size; there is no completion. */
int pash_fabric_inject(fi_addr_t peer, const void *data, size_t bytes);
int pash_fabric_send(fi_addr_t peer, const void *data, size_t bytes, void *descriptor,
                     struct pash_work *work);
/* These complete once the target's memory has been written or read. */
int pash_fabric_move(struct pash_rma *rma, bool writes, void *local, size_t bytes);
int pash_fabric_atomic(struct pash_rma *rma, const struct pash_op *op);

/* Returns how many events it stored. */
size_t pash_fabric_poll(struct pash_event events[PASH_EVENTS_AT_ONCE]);
const char *pash_fabric_strerror(int error);

/* False if there is work already. Else sets what becomes readable with work, or -1. */
bool pash_fabric_may_sleep(int *descriptor);
/* Makes that descriptor readable. */
void pash_fabric_wake(void);

#endif
