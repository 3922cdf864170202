/* The library's entry points, and the objects that lead to an endpoint. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "shim.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BASIC (FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY)

static const struct profile profiles[] = {
    {"verbs", "verbs;ofi_rxm", BASIC | FI_MR_LOCAL, 0, 8, 64, 1 << 20, 64, false},
    {"efa", "efa", BASIC | FI_MR_LOCAL | FI_MR_HMEM, FI_CONTEXT2, 8, 0, 8928, 32, true},
    {"cxi", "cxi", FI_MR_ENDPOINT | FI_MR_ALLOCATED, 0, 1, 64, 100000, 16, false},
    {"psm3", "psm3", 0, FI_CONTEXT, 8, 64, 1 << 18, 8, false},
    {"opx", "opx", 0, FI_CONTEXT2 | FI_ASYNC_IOV, 2, 16, 1 << 16, 4, false},
};

const struct profile *shim_profile;
static void *library;
static atomic_bool entered;
static struct fi_ops_fabric real_fabric, fabric_ops;
static struct fi_ops_domain real_domain, domain_ops;

#define REAL(name, version) ((__typeof__(name) *)dlvsym(library, #name, "FABRIC_" version))

void shim_breach(const char *what)
{
    (void)fprintf(stderr, "shim: breach: %s\n", what);
    abort();
}

void shim_enter(void)
{
    REQUIRE(!atomic_exchange_explicit(&entered, true, memory_order_relaxed),
            "two threads are inside an FI_THREAD_DOMAIN domain");
}

void shim_leave(void)
{
    atomic_store_explicit(&entered, false, memory_order_relaxed);
}

__attribute__((constructor)) static void load(void)
{
    const char *name = getenv("PASHMINA_SHIM");
    for (size_t i = 0; name && i < sizeof profiles / sizeof profiles[0]; i++)
        if (strcmp(name, profiles[i].name) == 0)
            shim_profile = &profiles[i];
    REQUIRE(shim_profile, "PASHMINA_SHIM names no profile");
    library = dlopen("libfabric.so.1", RTLD_NOW | RTLD_LOCAL);
    REQUIRE(library, "the real libfabric is missing");
}

uint32_t fi_version(void)
{
    return REAL(fi_version, "1.0")();
}

const char *fi_strerror(int errnum)
{
    return REAL(fi_strerror, "1.0")(errnum);
}

void fi_freeinfo(struct fi_info *info)
{
    REAL(fi_freeinfo, "1.3")(info);
}

struct fi_info *fi_dupinfo(const struct fi_info *info)
{
    return REAL(fi_dupinfo, "1.3")(info);
}

/* The caller's description, in the real provider's terms. */
static struct fi_info *undisguise(const struct fi_info *info)
{
    struct fi_info *real = fi_dupinfo(info);
    REQUIRE(real, "out of memory");
    free(real->fabric_attr->prov_name);
    real->fabric_attr->prov_name = strdup("tcp;ofi_rxm");
    real->caps &= ~(FI_HMEM | FI_REMOTE_COMM); /* unit tests use the loopback interface */
    real->mode = 0;
    real->domain_attr->mr_mode = 0;
    real->domain_attr->mr_key_size = 8;
    real->tx_attr->size = real->rx_attr->size = 128;
    real->tx_attr->inject_size = 64;
    real->ep_attr->max_msg_size = 1 << 30;
    return real;
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
               const struct fi_info *hints, struct fi_info **info)
{
    const struct profile *profile = shim_profile;

    if (strcmp(hints->fabric_attr->prov_name, profile->provider) != 0 ||
        (hints->mode & profile->mode) != profile->mode ||
        (hints->domain_attr->mr_mode & profile->mr_mode) != profile->mr_mode ||
        (hints->caps & FI_HMEM && !profile->has_hmem))
        return -FI_ENODATA;
    struct fi_info *real = undisguise(hints);
    real->addr_format = FI_SOCKADDR_IN;
    const int result = REAL(fi_getinfo, "1.3")(version, node, service, flags, real, info);
    fi_freeinfo(real);
    if (result != 0)
        return result;
    /* Like hardware it offers one device: the real provider's first, or the one asked for. */
    const char *domain = getenv("SHMEM_OFI_DOMAIN");
    struct fi_info *list = *info;
    struct fi_info *offer = list;
    while (domain && offer && strcmp(offer->domain_attr->name, domain) != 0)
        offer = offer->next;
    *info = offer = offer ? fi_dupinfo(offer) : NULL;
    fi_freeinfo(list);
    if (!offer)
        return -FI_ENODATA;
    free(offer->fabric_attr->prov_name);
    offer->fabric_attr->prov_name = strdup(profile->provider);
    offer->caps |= hints->caps & FI_HMEM;
    offer->mode = profile->mode;
    offer->domain_attr->mr_mode = (int)profile->mr_mode;
    offer->domain_attr->mr_key_size = profile->key_size;
    offer->tx_attr->size = offer->rx_attr->size = profile->queue_size;
    offer->tx_attr->inject_size = profile->inject_size;
    offer->tx_attr->msg_order = offer->rx_attr->msg_order = 0;
    offer->ep_attr->max_msg_size = profile->largest;
    return 0;
}

static int open_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **endpoint,
                         void *context)
{
    struct fi_info *real = undisguise(info);
    const int result = real_domain.endpoint(domain, real, endpoint, context);
    fi_freeinfo(real);
    if (result == 0)
        shim_wrap_endpoint(*endpoint);
    return result;
}

static int open_queue(struct fid_domain *domain, struct fi_cq_attr *attributes,
                      struct fid_cq **queue, void *context)
{
    REQUIRE(attributes->size >= 2 * shim_profile->queue_size, "the completion queue can overflow");
    REQUIRE(attributes->format == FI_CQ_FORMAT_MSG, "the shim knows only FI_CQ_FORMAT_MSG");
    const int result = real_domain.cq_open(domain, attributes, queue, context);
    if (result == 0)
        shim_wrap_queue(*queue);
    return result;
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain,
                       void *context)
{
    struct fi_info *real = undisguise(info);
    const int result = real_fabric.domain(fabric, real, domain, context);
    fi_freeinfo(real);
    if (result != 0)
        return result;
    memcpy(&real_domain, (*domain)->ops, offsetof(struct fi_ops_domain, query_atomic));
    domain_ops = real_domain;
    domain_ops.endpoint = open_endpoint;
    domain_ops.cq_open = open_queue;
    (*domain)->ops = &domain_ops;
    shim_wrap_domain(*domain);
    return 0;
}

static int try_wait(struct fid_fabric *fabric, struct fid **objects, int count)
{
    return shim_holds_operations() ? -FI_EAGAIN : real_fabric.trywait(fabric, objects, count);
}

int fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
    char provider[] = "tcp;ofi_rxm";
    struct fi_fabric_attr real = *attr;

    real.prov_name = provider;
    const int result = REAL(fi_fabric, "1.1")(&real, fabric, context);
    if (result != 0)
        return result;
    fabric_ops = real_fabric = *(*fabric)->ops;
    fabric_ops.domain = open_domain;
    fabric_ops.trywait = try_wait;
    (*fabric)->ops = &fabric_ops;
    return 0;
}
