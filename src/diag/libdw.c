/* libdw is loaded when a report needs it, so that no job depends on it or pays for it. */
#include "diag/resolvers.h"

#if __has_include(<elfutils/libdwfl.h>)

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FUNCTIONS(X)           \
    X(dwfl_begin)              \
    X(dwfl_report_elf)         \
    X(dwfl_report_end)         \
    X(dwfl_module_getsrc)      \
    X(dwfl_module_addrname)    \
    X(dwfl_module_getdwarf)    \
    X(dwfl_module_getelf)      \
    X(dwfl_module_build_id)    \
    X(dwelf_elf_gnu_debuglink) \
    X(dwfl_lineinfo)           \
    X(dwfl_end)

#define DECLARE(name) __typeof__(name) *name;
static struct {
    FUNCTIONS(DECLARE)
    bool is_loaded;
} dw;

static void load(void)
{
    void *library = dlopen("libdw.so.1", RTLD_LAZY | RTLD_LOCAL);
    dw.is_loaded = library;
#define FIND(name) dw.is_loaded = dw.is_loaded && (dw.name = dlsym(library, #name));
    FUNCTIONS(FIND)
}

/* The standard finders may ask a server. Separate debug files are left to addr2line. */
static int find_nothing(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                        const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum;
    (void)found;
    return -1;
}

static void name_function(const char *symbol, struct pash_source *source)
{
    char *(*demangle)(const char *, char *, size_t *, int *) =
        strncmp(symbol, "_Z", 2) == 0 ? dlsym(RTLD_DEFAULT, "__cxa_demangle") : NULL;
    char *plain = demangle ? demangle(symbol, NULL, NULL, NULL) : NULL;
    (void)snprintf(source->function, sizeof source->function, "%s", plain ? plain : symbol);
    free(plain);
}

static void look_up(Dwfl_Module *module, uint64_t offset, struct pash_source *source)
{
    const char *symbol = dw.dwfl_module_addrname(module, offset);
    Dwfl_Line *entry = dw.dwfl_module_getsrc(module, offset);
    int line = 0;
    const char *file = entry ? dw.dwfl_lineinfo(entry, NULL, &line, NULL, NULL, NULL) : NULL;

    if (symbol)
        name_function(symbol, source);
    if (file && line > 0)
        pash_source_set(source, file, (unsigned)line);
}

/* In the module, or in a file that it names by a link or by its build id. */
static bool may_have_lines(Dwfl_Module *module)
{
    enum { LONGEST_ID = 64 };
    char path[sizeof "/usr/lib/debug/.build-id//.debug" + 2 * (size_t)LONGEST_ID];
    const unsigned char *id = NULL;
    Dwarf_Addr address = 0;
    GElf_Word checksum = 0;

    Elf *elf = dw.dwfl_module_getelf(module, &address);
    if (!elf || dw.dwfl_module_getdwarf(module, &address) ||
        dw.dwelf_elf_gnu_debuglink(elf, &checksum))
        return true;
    const int length = dw.dwfl_module_build_id(module, &id, &address);
    if (length <= 0 || length > LONGEST_ID)
        return length != 0;
    char *end = stpcpy(path, "/usr/lib/debug/.build-id/");
    for (int i = 0; i < length; i++)
        end += snprintf(end, sizeof "00/", i ? "%02x" : "%02x/", id[i]);
    memcpy(end, ".debug", sizeof ".debug");
    return access(path, F_OK) == 0;
}

bool pash_resolve_with_libdw(const struct pash_place *places, struct pash_source *sources,
                             size_t count)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_nothing};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const char *path = places[0].module;

    (void)pthread_once(&once, load);
    Dwfl *session = dw.is_loaded ? dw.dwfl_begin(&callbacks) : NULL;
    if (!session)
        return true;
    Dwfl_Module *module = dw.dwfl_report_elf(session, path, path, -1, 0, true);
    const bool is_open = module && dw.dwfl_report_end(session, NULL, NULL) == 0;
    for (size_t i = 0; is_open && i < count; i++)
        if (!sources[i].line && strcmp(places[i].module, path) == 0)
            look_up(module, places[i].offset, &sources[i]);
    const bool may_have_more = !is_open || may_have_lines(module);
    dw.dwfl_end(session);
    return may_have_more;
}

#else

bool pash_resolve_with_libdw(const struct pash_place *places, struct pash_source *sources,
                             size_t count)
{
    (void)places, (void)sources, (void)count;
    return true;
}

#endif
