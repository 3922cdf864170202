#include "core/memory/executable.h"

#include "util/compiler.h"
#include "util/hash.h"

#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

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

bool pash_executable_holds(const void *address)
{
    FOR_EACH_HEADER(header, PT_LOAD)
    {
        if (holds(header, (uintptr_t)address, 1))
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
    if (!pash_executable_holds((const void *)strings))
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
    if (range.start < range.end && executable->writable_count < PASH_WRITABLE_RANGES)
        executable->writable[executable->writable_count++] = range;
}

void pash_executable_describe(struct pash_executable *executable)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, find_image);

    *executable = (struct pash_executable){.links_library = pash_executable_holds(&image)};
    FOR_EACH_HEADER(load, PT_LOAD)
    {
        if (!executable->base)
            executable->base = start_of(load);
        executable->end = start_of(load) + load->p_memsz;
        if (load->p_flags & PF_W)
            add_writable(executable, load);
    }
    FOR_EACH_HEADER(dynamic, PT_DYNAMIC)
    {
        executable->links_library |= needs_library(dynamic);
    }
}

static bool hash_build_id(uint64_t *hash)
{
    FOR_EACH_HEADER(notes, PT_NOTE)
    {
        const size_t alignment = notes->p_align == 8 ? 8 : 4;
        for (size_t at = 0; pash_executable_holds(start_of(notes)) && at < notes->p_filesz;) {
            const ElfW(Nhdr) *note = (const void *)(start_of(notes) + at);
            const size_t content = pash_round_up(sizeof *note + note->n_namesz, alignment);
            if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof ELF_NOTE_GNU &&
                memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
                *hash = pash_hash(*hash, (const char *)note + content, note->n_descsz);
                return true;
            }
            at += content + pash_round_up(note->n_descsz, alignment);
        }
    }
    return false;
}

/* MAP_FAILED if it cannot be read, or if the program was started through the loader. */
static char *map_own_file(size_t *size)
{
    const size_t headers = image.dlpi_phnum * sizeof *image.dlpi_phdr;
    const int descriptor = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    struct stat status;

    if (descriptor < 0)
        return MAP_FAILED;
    *size = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    char *file = mmap(NULL, *size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    (void)close(descriptor);
    if (file == MAP_FAILED)
        return file;
    const size_t first = ((const ElfW(Ehdr) *)(void *)file)->e_phoff;
    if (first + headers <= *size && memcmp(file + first, image.dlpi_phdr, headers) == 0)
        return file;
    (void)munmap(file, *size);
    return MAP_FAILED;
}

/* A sanitizer would object to the red zones between constants. */
__attribute__((no_sanitize_address)) static uint64_t hash_words(uint64_t hash, const char *start,
                                                                size_t size)
{
    typedef uint64_t __attribute__((aligned(1), may_alias)) any_word;
    size_t at = 0;

    for (; at + sizeof(any_word) <= size; at += sizeof(any_word))
        hash = pash_scramble(hash + *(const any_word *)(start + at) + 1);
    for (; at < size; at++)
        hash = pash_scramble(hash + (unsigned char)start[at] + 1);
    return hash;
}

/* The file is read rather than memory, which has been relocated and may hold breakpoints. */
static void hash_contents(uint64_t *layout, uint64_t *constants)
{
    size_t size = 0;
    char *file = map_own_file(&size);

    FOR_EACH_HEADER(load, PT_LOAD)
    {
        /* The file's header changes with stripping. */
        const size_t skipped = load->p_offset == 0 ? sizeof(ElfW(Ehdr)) : 0;
        const char *start = file == MAP_FAILED ? start_of(load) : file + load->p_offset;
        /* In a position-independent executable, such a segment holds no variable's address. */
        const bool is_plain_data = image.dlpi_addr && load->p_flags == PF_R && load->p_offset > 0;
        uint64_t *hash = is_plain_data ? constants : layout;
        if (file != MAP_FAILED || !(load->p_flags & PF_W))
            *hash = hash_words(*hash, start + skipped, load->p_filesz - skipped);
    }
    if (file != MAP_FAILED)
        (void)munmap(file, size);
}

void pash_executable_identify(uint64_t *layout, uint64_t *constants)
{
    *layout = pash_hash(0, image.dlpi_phdr, image.dlpi_phnum * sizeof *image.dlpi_phdr);
    *constants = 0;
    if (!hash_build_id(layout))
        hash_contents(layout, constants);
}

bool pash_executable_is_constant(const volatile void *address, size_t bytes)
{
    FOR_EACH_HEADER(load, PT_LOAD)
    {
        if (!(load->p_flags & PF_W) && holds(load, (uintptr_t)address, bytes))
            return true;
    }
    return false;
}

bool pash_executable_is_relocated(const volatile void *address, size_t bytes)
{
    FOR_EACH_HEADER(relro, PT_GNU_RELRO)
    {
        if (holds(relro, (uintptr_t)address, bytes))
            return true;
    }
    return false;
}
