#include "diag/symbols/variables.h"

#include "diag/symbols/libdw.h"
#include "diag/symbols/source.h"
#include "util/cancellation.h"
#include "util/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

/* Written once, by the first look-up. */
static struct {
    struct pash_variable *all; /* by address, and apart */
    size_t count;
} variables;

static int by_start(const void *left, const void *right)
{
    const struct pash_variable *a = left;
    const struct pash_variable *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Aliases and overlapping symbols count as one variable. */
static void merge_overlaps(struct pash_variable *all, size_t count)
{
    qsort(all, count, sizeof *all, by_start);
    for (const struct pash_variable *next = all; next < all + count; next++) {
        struct pash_variable *last = variables.count ? &all[variables.count - 1] : NULL;
        if (last && next->start - last->start < last->size)
            last->size = pash_max(last->size, next->start + next->size - last->start);
        else
            all[variables.count++] = *next;
    }
    variables.all = all;
}

static void read_table(Dwfl_Module *module, int symbols, uintptr_t base)
{
    struct pash_variable *all = pash_calloc((size_t)symbols, sizeof *all);
    size_t count = 0;

    for (int i = 0; i < symbols; i++) {
        Elf64_Sym symbol;
        const char *name = pash_dw.dwfl_module_getsym(module, i, &symbol, NULL);
        if (name && ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_size > 0 &&
            symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS)
            all[count++] = (struct pash_variable){base + symbol.st_value, symbol.st_size, name};
    }
    merge_overlaps(all, count);
}

static void load(void)
{
    PASH_UNCANCELLABLE();
    static Dwfl *session; /* stays open, for the names */
    struct pash_place entry;
    Elf64_Ehdr header;
    uint64_t bias = 0;

    Dwfl_Module *module = pash_dw_open("/proc/self/exe", &session);
    const int symbols = module ? pash_dw.dwfl_module_getsymtab(module) : 0;
    pash_place_at((const void *)getauxval(AT_ENTRY), &entry);
    /* The file is the loader's if the program was started as its argument. */
    if (symbols > 0 && pash_dw.gelf_getehdr(pash_dw.dwfl_module_getelf(module, &bias), &header) &&
        header.e_entry == entry.offset)
        read_table(module, symbols, getauxval(AT_ENTRY) - entry.offset);
}

static int locate(const void *address, const void *candidate)
{
    const struct pash_variable *variable = candidate;
    if ((uintptr_t)address < variable->start)
        return -1;
    return (uintptr_t)address - variable->start >= variable->size;
}

const struct pash_variable *pash_variable_at(const volatile void *address)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, load);
    if (!variables.all || !address)
        return NULL;
    return bsearch((const void *)address, variables.all, variables.count, sizeof *variables.all,
                   locate);
}

const char *pash_name_address(const volatile void *address, char *text, size_t size)
{
    const struct pash_variable *variable = pash_variable_at(address);
    if (!variable) {
        (void)snprintf(text, size, "%p", (const void *)address);
        return text;
    }
    /* Compilers mark a function's static variable as "name.3". */
    const char *dot = strrchr(variable->name, '.');
    const bool is_numbered = dot && dot[1] >= '0' && dot[1] <= '9';
    const int length = (int)(is_numbered ? (size_t)(dot - variable->name) : strlen(variable->name));
    const size_t offset = (uintptr_t)address - variable->start;
    if (offset)
        (void)snprintf(text, size, "%.*s+%zu", length, variable->name, offset);
    else
        (void)snprintf(text, size, "%.*s", length, variable->name);
    return text;
}
