/* Memory registration, by the rules of fi_mr(3) for each mr_mode bit. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "shim.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define LIVE UINT64_C(0x7265676966696f6e)

struct region {
    struct fid_mr visible;
    uint64_t magic;
    struct fid_mr *real; /* NULL until it is enabled */
    struct iovec range;
    uint64_t access;
    uint64_t key;
    bool bound;
    size_t users; /* transmissions */
};

static struct fid_domain *domain;
static struct fi_ops_mr *real_ops;
static size_t bound_regions, pinned;
static uint16_t serial;
static bool short_key_taken[1 << 16];

static bool demands(int bit)
{
    return shim_profile->mr_mode & bit;
}

size_t shim_bound_regions(void)
{
    return bound_regions;
}

/* A provider's key holds the region's address, which lets the origin turn addresses into offsets.
 */
uint64_t shim_offset(uint64_t address, uint64_t key)
{
    REQUIRE(key != FI_KEY_NOTAVAIL, "a key was read before its region was enabled");
    if (!demands(FI_MR_VIRT_ADDR))
        return address;
    REQUIRE(address >= key >> 16, "FI_MR_VIRT_ADDR: a remote address is no virtual address");
    return address - (key >> 16);
}

void shim_use(void *descriptor, const void *start, size_t bytes, uint64_t access)
{
    struct region *region = descriptor;

    if (!region) {
        REQUIRE(!demands(FI_MR_LOCAL), "FI_MR_LOCAL: a buffer has no descriptor");
        return;
    }
    REQUIRE(region->magic == LIVE && region->real, "a descriptor is not an enabled region's");
    const size_t offset = (uintptr_t)start - (uintptr_t)region->range.iov_base;
    REQUIRE(offset <= region->range.iov_len && bytes <= region->range.iov_len - offset,
            "a buffer lies outside its descriptor's region");
    REQUIRE(region->access & access, "a region lacks the access that is made of it");
    region->users += access != FI_RECV;
}

void shim_unuse(void *descriptor)
{
    if (descriptor)
        ((struct region *)descriptor)->users--;
}

static int enable(struct region *region)
{
    const struct fi_mr_attr attributes = {.mr_iov = &region->range,
                                          .iov_count = 1,
                                          .access = region->access,
                                          .requested_key = region->key};
    const int result = real_ops->regattr(&domain->fid, &attributes, 0, &region->real);
    if (result == 0)
        region->visible.key = region->key;
    return result;
}

static int bind_region(struct fid *object, struct fid *to, uint64_t flags)
{
    REQUIRE(demands(FI_MR_ENDPOINT) && to->fclass == FI_CLASS_EP && flags == 0,
            "a region was bound to something that it need not be");
    ((struct region *)object)->bound = true;
    bound_regions++;
    return 0;
}

static int control_region(struct fid *object, int command, void *argument)
{
    struct region *region = (struct region *)object;
    REQUIRE(command == FI_ENABLE && !argument && region->bound,
            "FI_MR_ENDPOINT: a region was enabled before it was bound");
    return enable(region);
}

static int close_region(struct fid *object)
{
    struct region *region = (struct region *)object;

    shim_enter();
    REQUIRE(region->users == 0, "a region was closed under an operation");
    const int result = region->real ? fi_close(&region->real->fid) : 0;
    bound_regions -= region->bound;
    pinned -= region->range.iov_len;
    if (shim_profile->key_size <= 2)
        short_key_taken[region->key] = false;
    region->magic = 0;
    free(region);
    shim_leave();
    return result;
}

static bool is_backed(void *address)
{
    char byte;
    const struct iovec here = {&byte, 1};
    const struct iovec there = {address, 1};
    return process_vm_readv(getpid(), &here, 1, &there, 1, 0) == 1;
}

bool shim_is_writable(void *address)
{
    const size_t page = (size_t)getpagesize();
    return madvise((char *)address - (uintptr_t)address % page, page, MADV_POPULATE_WRITE) == 0;
}

/* Pinning gives every page of the range memory of its own, if it can be written. */
static void commit(struct iovec range)
{
    const size_t before = (uintptr_t)range.iov_base % (size_t)getpagesize();
    (void)madvise((char *)range.iov_base - before, before + range.iov_len, MADV_POPULATE_WRITE);
}

static int register_region(struct fid *object, const struct fi_mr_attr *attributes, uint64_t flags,
                           struct fid_mr **result)
{
    static struct fi_ops ops = {
        .size = sizeof ops, .close = close_region, .bind = bind_region, .control = control_region};
    const struct iovec range = attributes->mr_iov[0];
    const char *pin_limit = getenv("PASHMINA_SHIM_PIN");
    uint64_t key = attributes->requested_key;

    REQUIRE(object == &domain->fid && attributes->iov_count == 1 && flags == 0 && range.iov_len > 0,
            "a registration is not of one plain range");
    REQUIRE(attributes->iface == FI_HMEM_SYSTEM || shim_profile->has_hmem,
            "device memory was registered without FI_HMEM");
    REQUIRE(!demands(FI_MR_ALLOCATED) || (is_backed(range.iov_base) &&
                                          is_backed((char *)range.iov_base + range.iov_len - 1)),
            "FI_MR_ALLOCATED: a region is not backed by memory");
    if (pin_limit && pinned + range.iov_len > strtoull(pin_limit, NULL, 0))
        return -FI_ENOMEM;
    if (demands(FI_MR_PROV_KEY))
        key = (uintptr_t)range.iov_base << 16 | serial++;
    if (shim_profile->key_size <= 2) {
        REQUIRE(key >> 8 * shim_profile->key_size == 0, "a key is longer than mr_key_size");
        if (short_key_taken[key])
            return -FI_ENOKEY;
        short_key_taken[key] = true;
    }

    struct region *region = malloc(sizeof *region);
    REQUIRE(region, "out of memory");
    *region = (struct region){
        .visible = {.fid = {.fclass = FI_CLASS_MR, .ops = &ops},
                    .mem_desc = region,
                    .key = FI_KEY_NOTAVAIL},
        .magic = LIVE,
        .range = range,
        .access = attributes->access,
        .key = key,
    };
    shim_enter();
    pinned += range.iov_len;
    if (demands(FI_MR_ALLOCATED) && attributes->iface == FI_HMEM_SYSTEM)
        commit(range);
    REQUIRE(demands(FI_MR_ENDPOINT) || enable(region) == 0, "the real provider refused a region");
    shim_leave();
    *result = &region->visible;
    return 0;
}

void shim_wrap_domain(struct fid_domain *opened)
{
    static struct fi_ops_mr ops = {.size = sizeof ops, .regattr = register_region};
    domain = opened;
    real_ops = domain->mr;
    domain->mr = &ops;
}
