#include "transports/ucx/fabric.h"

static const char *load(void)
{
    return "this Pashmina was built without UCX; install the package libucx-dev and build it "
           "again, or unset SHMEM_TRANSPORT to use libfabric";
}

const struct pash_fabric_ops pash_ucx_ops = {.setting = "ucx", .title = "UCX", .load = load};
struct pash_fabric *const pash_ucx_fabric = NULL;
