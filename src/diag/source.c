#include "diag/source.h"

#include "diag/resolvers.h"
#include "util/clock.h"

#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PATIENCE (10 * PASH_SECOND)

struct search {
    uintptr_t address;
    struct pash_place *place;
};

static int search_module(struct dl_phdr_info *module, size_t size, void *argument)
{
    const struct search *search = argument;
    struct pash_place *place = search->place;
    const uintptr_t offset = search->address - module->dlpi_addr;

    (void)size;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &module->dlpi_phdr[i];
        if (header->p_type != PT_LOAD || offset - header->p_vaddr >= header->p_memsz)
            continue;
        place->offset = offset;
        if (module->dlpi_name[0])
            strncpy(place->module, module->dlpi_name, sizeof place->module - 1);
        else if (readlink("/proc/self/exe", place->module, sizeof place->module - 1) < 0)
            place->module[0] = '\0';
        return 1;
    }
    return 0;
}

void pash_place_at(const void *instruction, struct pash_place *place)
{
    *place = (struct pash_place){.offset = (uintptr_t)instruction};
    (void)dl_iterate_phdr(search_module, &(struct search){(uintptr_t)instruction, place});
}

void pash_place_of_call(const void *site, struct pash_place *place)
{
    /* The instruction after a call may belong to the next line. */
    if (site)
        pash_place_at((const char *)site - 1, place);
    else
        *place = (struct pash_place){0};
}

int pash_place_compare(const struct pash_place *left, const struct pash_place *right)
{
    if (left->offset != right->offset)
        return left->offset < right->offset ? -1 : 1;
    return strcmp(left->module, right->module);
}

void pash_source_set(struct pash_source *source, const char *file, unsigned line)
{
    const size_t size = strlen(file) + 1;
    const size_t kept = size < sizeof source->file ? size : sizeof source->file;
    memcpy(source->file, file + size - kept, kept);
    source->line = line;
}

bool pash_starts_module(const struct pash_place *places, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (strcmp(places[i].module, places[index].module) == 0)
            return false;
    return places[index].module[0];
}

void pash_sources_find(const struct pash_place *places, struct pash_source *sources, size_t count)
{
    const uint64_t deadline = pash_now() + PATIENCE;
    for (size_t i = 0; i < count; i++) {
        if (!pash_starts_module(places, i))
            continue;
        /* libdw is far quicker, but some versions miss what clang writes. */
        if (pash_resolve_with_libdw(places + i, sources + i, count - i))
            pash_resolve_with_addr2line(places + i, sources + i, count - i, deadline);
    }
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

void pash_position(const struct pash_place *place, const struct pash_source *source, char *text,
                   size_t size)
{
    if (source->line)
        (void)snprintf(text, size, "%.120s:%u", base_name(source->file), source->line);
    else if (place->module[0])
        (void)snprintf(text, size, "%.120s+0x%" PRIx64, base_name(place->module), place->offset);
    else
        text[0] = '\0';
}

static void describe(const struct pash_place *place, char *text, size_t size)
{
    struct pash_source source = {0};
    pash_sources_find(place, &source, 1);
    pash_position(place, &source, text, size);
}

const char *pash_at_place(const struct pash_place *place, char text[PASH_POSITION_SIZE])
{
    const size_t used = (size_t)snprintf(text, PASH_POSITION_SIZE, " at ");
    describe(place, text + used, PASH_POSITION_SIZE - used);
    if (!text[used])
        text[0] = '\0';
    return text;
}

const char *pash_at_call(const void *site, char text[PASH_POSITION_SIZE])
{
    struct pash_place place;
    pash_place_of_call(site, &place);
    return pash_at_place(&place, text);
}

void pash_describe_site(const void *site, char *text, size_t size)
{
    struct pash_place place;
    pash_place_of_call(site, &place);
    describe(&place, text, size);
}
