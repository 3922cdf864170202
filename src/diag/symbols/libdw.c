#include "diag/symbols/libdw.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct pash_dw pash_dw;

static void load(void)
{
    void *library = dlopen("libdw.so.1", RTLD_LAZY | RTLD_LOCAL);
#define FIND(name) &&(pash_dw.name = dlsym(library, #name))
    pash_dw.is_loaded = library PASH_DW_FUNCTIONS(FIND) FIND(crc32_z);
}

bool pash_dw_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return pthread_once(&once, load) == 0 && pash_dw.is_loaded;
}

/* -1 unless it has that checksum: an earlier build's file would give wrong lines. */
static int open_matching(const char *path, uint32_t checksum)
{
    char block[16 * PASH_KIB];
    unsigned long sum = 0;
    const int file = open(path, O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return -1;
    for (ssize_t size; (size = read(file, block, sizeof block)) > 0;)
        sum = pash_dw.crc32_z(sum, block, (size_t)size);
    if (sum == checksum)
        return file;
    (void)close(file);
    return -1;
}

/* By build id or by link, on this host alone: libdw's standard finder may ask a server. */
static int find_debug_file(Dwfl_Module *module, void **data, const char *name, uint64_t base,
                           const char *path, const char *link, uint32_t checksum, char **found)
{
    static const char *const around[][2] = {{"", ""}, {"", ".debug/"}, {"/usr/lib/debug", ""}};
    const char *slash = strrchr(name, '/');
    int file =
        pash_dw.dwfl_build_id_find_debuginfo(module, data, name, base, path, link, checksum, found);

    for (size_t i = 0; file < 0 && link && slash && i < PASH_COUNT(around); i++) {
        char candidate[PATH_MAX];
        (void)snprintf(candidate, sizeof candidate, "%s%.*s/%s%s", around[i][0],
                       (int)(slash - name), name, around[i][1], link);
        file = open_matching(candidate, checksum);
    }
    return file;
}

Dwfl_Module *pash_dw_open(const char *path, Dwfl **session)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file};

    *session = pash_dw_load() ? pash_dw.dwfl_begin(&callbacks) : NULL;
    /* libdw's own descriptor would be inherited across an exec. */
    const int file = *session ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return NULL;
    Dwfl_Module *module = pash_dw.dwfl_report_elf(*session, path, path, file, 0, true);
    if (!module)
        (void)close(file);
    return pash_dw.dwfl_report_end(*session, NULL, NULL) == 0 ? module : NULL;
}
