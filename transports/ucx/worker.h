/* This PE's one worker: opening and closing it, and its endpoints. */
#ifndef PASH_TRANSPORTS_UCX_WORKER_H
#define PASH_TRANSPORTS_UCX_WORKER_H

#include "transports/host/congestion.h"
#include "transports/net/fabric.h"
#include "transports/ucx/library.h"

/* The active messages. */
enum { PASH_UCX_MESSAGE, PASH_UCX_TRIAL };

struct pash_ucx_peer {
    ucp_ep_h endpoint;
    int error; /* with which it broke */
};

/* In the `reserved` of a work. One that is no work holds a message that came before its buffer. */
struct pash_ucx_item {
    struct pash_ucx_item *next;
    void *data;
    size_t bytes;
    int error;
} __attribute__((may_alias));

struct pash_ucx_queue {
    struct pash_ucx_item *first, *last;
};

/* All that the back end keeps. It has no lock: calls through the table come one at a time. */
struct pash_ucx {
    struct pash_fabric fabric;
    ucp_context_h context;
    ucp_worker_h worker;
    struct pash_ucx_peer *peers; /* by PE, which is what the data entries call them */
    int descriptor;
    bool is_armed;
    struct pash_ucx_queue buffers, early, finished;
    struct pash_congestion congestion;
    struct pash_tcp_ports listeners;
    size_t interfaces; /* that UCX may use for TCP, other than the loopback */
    char devices[256];
    char message[1024]; /* the last that was returned */
};

/* Returns NULL, or what failed; it must be closed either way. */
const char *pash_ucx_open_worker(struct pash_ucx *ucx, struct pash_fabric_start *start,
                                 ucp_am_recv_callback_t receive);
void pash_ucx_close_worker(struct pash_ucx *ucx);
/* Ends the job unless the status is UCS_OK. */
void pash_ucx_require(struct pash_ucx *ucx, ucs_status_t status, const char *action);

/* Entries of struct pash_fabric_ops. */
const char *pash_ucx_list(pash_fabric_visitor *visit, void *argument);
size_t pash_ucx_name(struct pash_fabric *fabric, void *name, size_t room);
uint64_t pash_ucx_connect(struct pash_fabric *fabric, const struct pash_fabric_contact *contact);
const char *pash_ucx_describe_failure(struct pash_fabric *fabric, const char *action, int error);

#endif
