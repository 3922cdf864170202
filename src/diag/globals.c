#include "diag/globals.h"

#include "util/error.h"

#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct pash_global *globals; /* by address, and apart */
static size_t global_count;

struct image {
    const char *bytes;
    size_t size;
    struct dl_phdr_info loaded;
};

/* The executable is listed first. */
static int keep_first(struct dl_phdr_info *module, size_t size, void *image)
{
    (void)size;
    ((struct image *)image)->loaded = (struct dl_phdr_info){.dlpi_addr = module->dlpi_addr,
                                                            .dlpi_phdr = module->dlpi_phdr,
                                                            .dlpi_phnum = module->dlpi_phnum};
    return 1;
}

static const void *part_of(const struct image *image, size_t offset, size_t size)
{
    return offset <= image->size && size <= image->size - offset ? image->bytes + offset : NULL;
}

static int by_start(const void *left, const void *right)
{
    const struct pash_global *a = left;
    const struct pash_global *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Aliases and overlapping symbols count as one variable. */
static void merge_overlaps(void)
{
    size_t kept = 0;
    qsort(globals, global_count, sizeof *globals, by_start);
    for (size_t i = 0; i < global_count; i++) {
        struct pash_global *last = kept ? &globals[kept - 1] : NULL;
        if (last && globals[i].start - last->start < last->size)
            last->size = pash_max(last->size, globals[i].start + globals[i].size - last->start);
        else
            globals[kept++] = globals[i];
    }
    global_count = kept;
}

static void read_table(const struct image *image, const ElfW(Shdr) * table,
                       const ElfW(Shdr) * strings)
{
    const ElfW(Sym) *symbols = part_of(image, table->sh_offset, table->sh_size);
    const char *names = part_of(image, strings->sh_offset, strings->sh_size);
    const size_t count = table->sh_size / sizeof *symbols;

    if (!symbols || !names || strings->sh_size == 0 || names[strings->sh_size - 1])
        return;
    globals = pash_calloc(count, sizeof *globals);
    for (const ElfW(Sym) *symbol = symbols; symbol < symbols + count; symbol++)
        if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_size > 0 &&
            symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
            symbol->st_name < strings->sh_size)
            globals[global_count++] =
                (struct pash_global){image->loaded.dlpi_addr + symbol->st_value, symbol->st_size,
                                     names + symbol->st_name};
    merge_overlaps();
}

static void read_image(const struct image *image)
{
    const ElfW(Ehdr) *header = part_of(image, 0, sizeof *header);
    if (!header)
        return;
    /* The file is the loader's if the program was started as its argument. */
    const size_t size = image->loaded.dlpi_phnum * sizeof(ElfW(Phdr));
    const void *segments = part_of(image, header->e_phoff, size);
    if (!segments || memcmp(segments, image->loaded.dlpi_phdr, size) != 0)
        return;
    const ElfW(Shdr) *sections =
        part_of(image, header->e_shoff, header->e_shnum * sizeof *sections);
    for (size_t i = 0; sections && i < header->e_shnum && !globals; i++)
        if (sections[i].sh_type == SHT_SYMTAB && sections[i].sh_link < header->e_shnum)
            read_table(image, &sections[i], &sections[sections[i].sh_link]);
}

/* The file stays mapped, for the names. */
static void load(void)
{
    struct stat status;
    const int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    if (fstat(file, &status) == 0) {
        struct image image = {.size = (size_t)status.st_size};
        image.bytes = mmap(NULL, image.size, PROT_READ, MAP_PRIVATE, file, 0);
        (void)dl_iterate_phdr(keep_first, &image);
        if (image.bytes != MAP_FAILED)
            read_image(&image);
    }
    (void)close(file);
}

static int locate(const void *address, const void *candidate)
{
    const struct pash_global *global = candidate;
    if ((uintptr_t)address < global->start)
        return -1;
    return (uintptr_t)address - global->start >= global->size;
}

const struct pash_global *pash_global_at(const volatile void *address)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, load);
    return globals && address
               ? bsearch((const void *)address, globals, global_count, sizeof *globals, locate)
               : NULL;
}

const char *pash_name_address(const volatile void *address, char *text, size_t size)
{
    const struct pash_global *global = pash_global_at(address);
    if (!global) {
        (void)snprintf(text, size, "%p", (const void *)address);
        return text;
    }
    /* Compilers mark a function's static variable as "name.3". */
    const char *dot = strrchr(global->name, '.');
    const bool is_numbered = dot && dot[1] >= '0' && dot[1] <= '9';
    const int length = (int)(is_numbered ? (size_t)(dot - global->name) : strlen(global->name));
    const size_t offset = (uintptr_t)address - global->start;
    if (offset)
        (void)snprintf(text, size, "%.*s+%zu", length, global->name, offset);
    else
        (void)snprintf(text, size, "%.*s", length, global->name);
    return text;
}
