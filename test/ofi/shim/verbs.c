/* The one card of the verbs profile, as libibverbs describes it. */
#include "shim.h"

#include <stdlib.h>
#include <string.h>

#if __has_include(<infiniband/verbs.h>)
#include <infiniband/verbs.h>

enum { COMPLETIONS = 900, REQUESTS = 100, SHARED_RECEIVES = 700 };

static bool has_card(void)
{
    return strcmp(shim_profile->name, "verbs") == 0;
}

struct ibv_device **ibv_get_device_list(int *num_devices)
{
    static struct ibv_device card, *list[2];

    list[0] = has_card() ? &card : NULL;
    if (num_devices)
        *num_devices = has_card();
    return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
    REQUIRE(list, "no list of devices to free");
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    return device ? calloc(1, sizeof(struct ibv_context)) : NULL;
}

int ibv_close_device(struct ibv_context *context)
{
    free(context);
    return 0;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
    REQUIRE(context, "the device is not open");
    *device_attr = (struct ibv_device_attr){
        .max_cqe = COMPLETIONS, .max_qp_wr = REQUESTS, .max_srq = 1, .max_srq_wr = SHARED_RECEIVES};
    return 0;
}

static unsigned long setting(const char *variable, unsigned long fallback)
{
    return getenv(variable) ? strtoul(getenv(variable), NULL, 0) : fallback;
}

bool shim_card_holds_rxm(void)
{
    const bool shared = setting("FI_OFI_RXM_USE_SRX", 0);
    const unsigned long peers = setting("FI_UNIVERSE_SIZE", 1024);
    const unsigned long sends = setting("FI_OFI_RXM_MSG_TX_SIZE", 128);
    const unsigned long receives = setting("FI_OFI_RXM_MSG_RX_SIZE", shared ? 4096 : 128);

    REQUIRE(!has_card() || shared, "without shared receive queues, rxm pins 2 MiB for each peer");
    return !has_card() || (sends <= REQUESTS && receives <= SHARED_RECEIVES &&
                           sends * peers + receives <= COMPLETIONS);
}
#else
bool shim_card_holds_rxm(void)
{
    return true;
}
#endif
