/* Cray's alltoall with a size for each pair. Only the sender knows where a block starts and how
 * long it is, and only the receiver where it goes; so each member gets the first, then the data. */
#include "api/active_sets.h"
#include "api/arguments.h"
#include "api/untyped.h"

#include <stdlib.h>

struct incoming {
    size_t offset; /* in the sender's source */
    size_t bytes;
};

static void barrier(const struct pash_active_set_arguments *set)
{
    struct pash_collective call = {.kind = PASH_BARRIER};
    pash_active_set_collective(set, &call);
}

/* Weak, since a portable program may bring its own. */
__attribute__((weak)) void shmemx_alltoallv(void *dest, const size_t *dest_offsets,
                                            size_t *dest_sizes, const void *source,
                                            const size_t *source_offsets,
                                            const size_t *source_sizes, int PE_start,
                                            int logPE_stride, int PE_size, long *pSync)
{
    PASH_ENTER();
    const struct pash_active_set_arguments set = {PE_start, logPE_stride, PE_size, pSync};
    shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;

    barrier(&set); /* checks the set too */
    const int shift = PE_size > 1 ? logPE_stride : 0;
    const int rank = (pash_job.pe - PE_start) >> shift;
    const size_t table_bytes = (size_t)PE_size * sizeof(size_t);
    pash_check_buffer("dest_offsets", dest_offsets, table_bytes);
    pash_check_buffer("dest_sizes", dest_sizes, table_bytes);
    (void)pash_checked_symmetric("source_offsets", source_offsets, table_bytes);
    (void)pash_checked_symmetric("source_sizes", source_sizes, table_bytes);

    struct incoming *from = calloc((size_t)PE_size, sizeof *from);
    if (!from)
        pash_fatal("no memory for a table of %d PEs; free some private memory", PE_size);
    for (int i = 0; i < PE_size; i++) {
        const int pe = PE_start + (i << shift);
        pash_api_get_nbi(ctx, &from[i].offset, &source_offsets[rank], 1, sizeof(size_t), pe);
        pash_api_get_nbi(ctx, &from[i].bytes, &source_sizes[rank], 1, sizeof(size_t), pe);
    }
    pash_api_quiet(ctx);

    /* Each starts with itself, so that they do not all read from one PE at once. */
    for (int step = 0; step < PE_size; step++) {
        const int i = (rank + step) % PE_size;
        if (from[i].bytes == 0)
            continue;
        pash_check_buffer("dest", dest, from[i].bytes);
        pash_api_get_nbi(ctx, (char *)dest + dest_offsets[i], (const char *)source + from[i].offset,
                         from[i].bytes, 1, PE_start + (i << shift));
    }
    pash_api_quiet(ctx);
    barrier(&set);

    /* Not before, in case the program passed one array for both sizes. */
    for (int i = 0; i < PE_size; i++)
        dest_sizes[i] = from[i].bytes;
    free(from);
}
