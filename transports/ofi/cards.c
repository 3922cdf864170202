#include "transports/ofi/cards.h"

#include "transports/host/cards.h"
#include "transports/ofi/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdint.h>
#include <unistd.h>

/* struct ibv_device_attr, whose layout is frozen, so that building needs no libibverbs. The tests'
 * shim fills it through the real header. */
struct attributes {
    uint64_t identity[12];
    uint32_t vendor[3];
    int max_qp, max_qp_wr, flags, max_sge, max_sge_rd, max_cq, max_cqe;
    int unused[19];
    int max_srq, max_srq_wr, max_srq_sge;
    uint32_t ports;
};

struct verbs {
    void **(*get_device_list)(int *count);
    void (*free_device_list)(void **list);
    void *(*open_device)(void *device);
    int (*query_device)(void *context, struct attributes *attributes);
    int (*close_device)(void *context);
};

static bool find_verbs(void *library, struct verbs *verbs)
{
    return library && (verbs->get_device_list = dlsym(library, "ibv_get_device_list")) &&
           (verbs->free_device_list = dlsym(library, "ibv_free_device_list")) &&
           (verbs->open_device = dlsym(library, "ibv_open_device")) &&
           (verbs->query_device = dlsym(library, "ibv_query_device")) &&
           (verbs->close_device = dlsym(library, "ibv_close_device"));
}

static bool query(const struct verbs *verbs, void *device, struct attributes *attributes)
{
    void *context = verbs->open_device(device);
    if (!context)
        return false;
    const int error = verbs->query_device(context, attributes);
    (void)verbs->close_device(context); /* nothing was made on it */
    return !error;
}

bool pash_ofi_cards_limits(struct pash_ofi_card_limits *limits)
{
    struct verbs verbs;
    struct attributes card;
    char name[PASH_CARD_NAME];
    bool found = false;

    *limits = (struct pash_ofi_card_limits){INT_MAX, INT_MAX, INT_MAX};
    /* A libfabric whose providers are plug-ins does not link libibverbs itself. */
    if (!find_verbs(pash_ofi_library.handle, &verbs) &&
        !(pash_cards_any(name) &&
          find_verbs(dlopen("libibverbs.so.1", RTLD_NOW | RTLD_LOCAL), &verbs)))
        return false;
    void **devices = verbs.get_device_list(NULL);
    if (!devices)
        return false;
    for (void **device = devices; *device; device++) {
        if (!query(&verbs, *device, &card))
            continue;
        found = true;
        limits->completions = pash_min(limits->completions, (size_t)card.max_cqe);
        limits->queue = pash_min(limits->queue, (size_t)card.max_qp_wr);
        limits->shared_receives =
            pash_min(limits->shared_receives, card.max_srq > 0 ? (size_t)card.max_srq_wr : 0);
    }
    verbs.free_device_list(devices);
    return found;
}

const char *pash_ofi_card_diagnose(const char *card)
{
    struct pash_ofi_card_limits limits;

    if (!pash_card_has_active_port(card))
        return "it has no active port; check the cable, the interface and the subnet manager";
    if (access("/dev/infiniband/rdma_cm", R_OK | W_OK) != 0)
        return "/dev/infiniband/rdma_cm cannot be opened; load the module rdma_ucm, and give a "
               "container that directory";
    if (!pash_ofi_cards_limits(&limits))
        return "libibverbs cannot open it; install the package ibverbs-providers, and check the "
               "permissions in /dev/infiniband";
    return "libfabric does not offer it; give its interface an IP address, and see that libfabric "
           "has the verbs provider";
}
