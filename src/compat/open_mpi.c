/* The entries that are not generated. */
#include "compat/open_mpi.h"

#include <link.h>
#include <string.h>

shmem_ctx_t oshmem_ctx_default = SHMEM_CTX_DEFAULT;
shmem_team_t oshmem_team_world = SHMEM_TEAM_WORLD;
shmem_team_t oshmem_team_shared = SHMEM_TEAM_SHARED;

__attribute__((constructor)) static void announce(void)
{
    pashmina_foreign_enable();
}

static void tell_version(int *major, int *minor)
{
    *major = 1;
    *minor = 4;
}

/* As both versions' headers say, with which programs compare it. */
#define VERSION(name) \
    PASH_TRANSLATED(void, name, (int *major, int *minor), tell_version(major, minor))
VERSION(shmem_info_get_version)
VERSION(pshmem_info_get_version)

/* Sets *vendor to Open MPI's SHMEM_VENDOR_STRING, if the program holds either version's. */
static int find_vendor(struct dl_phdr_info *program, size_t size, void *vendor)
{
    static const char *const vendors[] = {"http://www.open-mpi.org/", "https://www.open-mpi.org/"};

    (void)size;
    for (const Elf64_Phdr *segment = program->dlpi_phdr;
         segment < program->dlpi_phdr + program->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R)
            for (size_t i = 0; i < sizeof vendors / sizeof *vendors; i++)
                if (memmem((const void *)(program->dlpi_addr + segment->p_vaddr), segment->p_filesz,
                           vendors[i], strlen(vendors[i])))
                    *(const char **)vendor = vendors[i];
    return 1;
}

/* A program that can compare the name with its header's finds them equal. Others learn the truth.
 */
static void tell_name(char *name)
{
    const char *vendor = SHMEM_VENDOR_STRING;

    (void)dl_iterate_phdr(find_vendor, (void *)&vendor);
    memcpy(name, vendor, strlen(vendor) + 1);
}

PASH_TRANSLATED(void, shmem_info_get_name, (char *name), tell_name(name))
PASH_TRANSLATED(void, pshmem_info_get_name, (char *name), tell_name(name))

PASH_REFUSED(shmemx_alltoall_global_nb)

/* Open MPI's internals, which no header declares. */
PASH_REFUSED(shmem_ds_reset)
PASH_REFUSED(shmem_lock_init)
PASH_REFUSED(shmem_lock_finalize)
int shmem_api_logger_output = -1;
long shmem_internal_mutex_alloc[16];
