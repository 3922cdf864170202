#include "core/executable.h"

#include "util/hash.h"

#include <link.h>
#include <pthread.h>
#include <string.h>

typedef ElfW(Phdr) program_header;

static struct dl_phdr_info image;

/* The executable is listed first. */
static int keep_first(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    image.dlpi_addr = info->dlpi_addr;
    image.dlpi_phdr = info->dlpi_phdr;
    image.dlpi_phnum = info->dlpi_phnum;
    return 1;
}

static void find_image(void)
{
    (void)dl_iterate_phdr(keep_first, NULL);
}

#define FOR_EACH_HEADER(header, type)                           \
    for (const program_header *header = image.dlpi_phdr;        \
         header < image.dlpi_phdr + image.dlpi_phnum; header++) \
        if (header->p_type == (type))

static char *start_of(const program_header *header)
{
    return (char *)(image.dlpi_addr + header->p_vaddr);
}

static bool holds(const program_header *header, uintptr_t address, size_t bytes)
{
    const size_t offset = address - (uintptr_t)start_of(header);
    return offset < header->p_memsz && bytes <= header->p_memsz - offset;
}

static bool is_in_executable(uintptr_t address)
{
    FOR_EACH_HEADER(header, PT_LOAD)
    {
        if (holds(header, address, 1))
            return true;
    }
    return false;
}

static bool needs_library(const program_header *dynamic)
{
    const ElfW(Dyn) *entries = (const void *)start_of(dynamic);
    uintptr_t strings = 0;

    for (const ElfW(Dyn) *entry = entries; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_STRTAB)
            strings = entry->d_un.d_ptr;
    /* The loader relocates this entry on some platforms only. */
    if (!is_in_executable(strings))
        strings += image.dlpi_addr;
    for (const ElfW(Dyn) *entry = entries; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED &&
            strstr((const char *)(strings + entry->d_un.d_val), "libpashmina."))
            return true;
    return false;
}

static void add_writable(struct pash_executable *executable, const program_header *load)
{
    struct pash_data_range range = {start_of(load), start_of(load) + load->p_filesz,
                                    start_of(load) + load->p_memsz};
    FOR_EACH_HEADER(relro, PT_GNU_RELRO)
    {
        if (holds(relro, (uintptr_t)range.start, 1))
            range.start = start_of(relro) + relro->p_memsz;
    }
    if (range.start < range.end && executable->writable_count < PASH_STATIC_SEGMENTS)
        executable->writable[executable->writable_count++] = range;
}

void pash_executable_describe(struct pash_executable *executable)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, find_image);

    *executable = (struct pash_executable){
        .identity = pash_hash(0, image.dlpi_phdr, image.dlpi_phnum * sizeof *image.dlpi_phdr),
        .links_library = is_in_executable((uintptr_t)&image)};
    FOR_EACH_HEADER(load, PT_LOAD)
    {
        if (!executable->base)
            executable->base = start_of(load);
        if (load->p_flags & PF_W)
            add_writable(executable, load);
    }
    /* The notes hold the build id. */
    FOR_EACH_HEADER(note, PT_NOTE)
    {
        if (is_in_executable((uintptr_t)start_of(note)))
            executable->identity = pash_hash(executable->identity, start_of(note), note->p_filesz);
    }
    FOR_EACH_HEADER(dynamic, PT_DYNAMIC)
    {
        executable->links_library |= needs_library(dynamic);
    }
}

bool pash_executable_is_constant(const volatile void *address, size_t bytes)
{
    for (size_t i = 0; i < image.dlpi_phnum; i++) {
        const program_header *header = &image.dlpi_phdr[i];
        const bool read_only = header->p_type == PT_GNU_RELRO ||
                               (header->p_type == PT_LOAD && !(header->p_flags & PF_W));
        if (read_only && holds(header, (uintptr_t)address, bytes))
            return true;
    }
    return false;
}
