#include "transports/ucx/library.h"

#include "config.h"
#include "transports/host/loader.h"
#include "util/settings.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#define SONAME "libucp.so.0"
#define REMEDY                                                                       \
    "install the package libucx0, set SHMEM_UCX_LIBRARY to the path of " SONAME ", " \
    "or unset SHMEM_TRANSPORT to use libfabric"

enum { FIRST_OWN_ERROR = 4096 };

struct pash_ucp pash_ucp;

/* UCX reads these once, as it loads. Its hooks would patch mmap under running threads, and they
 * serve only its cache of registrations, which the protocol's pieces make needless. */
static void *load_without_side_effects(void)
{
    struct pash_lent_variable variables[] = {
        {.name = "UCX_MEM_EVENTS", .value = "no"},   {.name = "UCX_MEMTYPE_CACHE", .value = "no"},
        {.name = "UCX_ERROR_SIGNALS", .value = ""},  {.name = "UCX_DEBUG_SIGNO", .value = "0"},
        {.name = "UCX_LOG_FILE", .value = "stderr"},
    };

    pash_variables_lend(variables, PASH_COUNT(variables));
    void *library =
        pash_load_keeping_handlers(pash_settings.ucx_library, SONAME, PASH_UCX_LIBDIR "/" SONAME);
    pash_variables_take_back(variables, PASH_COUNT(variables));
    return library;
}

static bool find_entries(void *library, struct pash_ucp *ucp)
{
    size_t missing = 0;
    unsigned major = 0;
    unsigned release = 0;

#define FIND(name) missing += !(ucp->name = dlsym(library, "ucp_" #name));
    PASH_UCP_ENTRIES(FIND)
#undef FIND
    ucp->status_string = dlsym(library, "ucs_status_string");
    if (missing || !ucp->status_string)
        return false;
    ucp->get_version(&major, &ucp->minor, &release);
    return major == PASH_UCP_MAJOR && ucp->minor >= PASH_UCP_MINOR;
}

const char *pash_ucx_library_load(void)
{
    static char problem[1024];
    struct pash_ucp loaded;

    if (pash_ucp.minor)
        return NULL;
    void *library = load_without_side_effects();
    if (library && find_entries(library, &loaded)) {
        pash_ucp = loaded;
        return NULL;
    }
    (void)snprintf(problem, sizeof problem, "cannot load UCX: %s; " REMEDY,
                   library ? "that library is not UCX 1.13 or a later 1.x" : dlerror());
    return problem;
}

int pash_ucx_error(ucs_status_t status)
{
    if (status == UCS_ERR_NO_MEMORY)
        return ENOMEM;
    return status == UCS_OK ? 0 : FIRST_OWN_ERROR - status;
}

const char *pash_ucx_strerror(int error)
{
    return error < FIRST_OWN_ERROR
               ? strerror(error)
               : pash_ucp.status_string((ucs_status_t)(FIRST_OWN_ERROR - error));
}
