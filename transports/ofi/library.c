#include "transports/ofi/library.h"

#include "config.h"
#include "transports/host/loader.h"
#include "util/settings.h"

#include <dlfcn.h>

#define SONAME "libfabric.so.1"
#define CONFIGURED PASH_FABRIC_LIBDIR "/" SONAME
#define OLDEST FI_VERSION(1, 11)
/* Later versions change defaults that this code has not been checked against. */
#define NEWEST_API FI_VERSION(1, 18)

struct pash_ofi_library pash_ofi_library;

/* The PSM libraries that libfabric links install crash handlers as they load, which exit with 1 and
 * leave files behind. */
static void *open_keeping_handlers(void)
{
    struct pash_lent_variable variables[] = {{.name = "IPATH_NO_BACKTRACE", .value = "1"},
                                             {.name = "HFI_NO_BACKTRACE", .value = "1"}};

    pash_variables_lend(variables, PASH_COUNT(variables));
    void *library = pash_load_keeping_handlers(pash_settings.ofi_library, SONAME, CONFIGURED);
    pash_variables_take_back(variables, PASH_COUNT(variables));
    return library;
}

const char *pash_ofi_library_load(void)
{
    static char problem[1024];
    struct pash_ofi_library loaded;

    if (pash_ofi_library.getinfo)
        return NULL;
    void *library = open_keeping_handlers();
    if (!library) {
        (void)snprintf(problem, sizeof problem,
                       "cannot load libfabric: %s; install the package libfabric1, or set "
                       "SHMEM_OFI_LIBRARY to the path of " SONAME ", or try SHMEM_TRANSPORT=ucx",
                       dlerror());
        return problem;
    }
    /* The default versions follow the loaded library's structures rather than our headers'. Every
     * field that we use is in ABI 1.3, which all later libraries keep. */
    loaded.getinfo = dlvsym(library, "fi_getinfo", "FABRIC_1.3");
    loaded.freeinfo = dlvsym(library, "fi_freeinfo", "FABRIC_1.3");
    loaded.dupinfo = dlvsym(library, "fi_dupinfo", "FABRIC_1.3");
    loaded.fabric = dlvsym(library, "fi_fabric", "FABRIC_1.1");
    loaded.strerror = dlvsym(library, "fi_strerror", "FABRIC_1.0");
    __typeof__(fi_version) *version = dlvsym(library, "fi_version", "FABRIC_1.0");
    if (!loaded.getinfo || !loaded.freeinfo || !loaded.dupinfo || !loaded.fabric ||
        !loaded.strerror || !version || version() < OLDEST) {
        (void)snprintf(problem, sizeof problem,
                       "%s is not libfabric 1.11 or later; set SHMEM_OFI_LIBRARY to one that is",
                       pash_settings.ofi_library ? pash_settings.ofi_library : SONAME);
        return problem;
    }
    loaded.handle = library;
    loaded.version = version();
    loaded.api_version = (uint32_t)pash_min(pash_min(loaded.version, NEWEST_API),
                                            FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION));
    pash_ofi_library = loaded;
    return NULL;
}
