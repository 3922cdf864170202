/* Memory that a card should not pin whole. */
#include "check.h"

#include <shmemx.h>
#include <sys/mman.h>

enum { MIB = 1 << 20, PIECE = 40000 };

static char global[512 * MIB];
static char piece[PIECE], back[PIECE];
static int next;

/* In MiB, from a file of "Name: N kB" lines. */
static long amount_in(const char *path, const char *name)
{
    char line[256];
    long kib = -1;
    FILE *file = fopen(path, "r");

    CHECK(file);
    while (fgets(line, sizeof line, file))
        if (strncmp(line, name, strlen(name)) == 0)
            kib = strtol(line + strlen(name), NULL, 10);
    fclose(file);
    CHECK_THAT(kib >= 0, "%s has no %s", path, name);
    return kib / 1024;
}

static void barely_use_a_global(void)
{
    for (size_t at = 0; at < sizeof global; at += 4 * MIB)
        shmem_putmem(global + at, piece, PIECE, next);
    shmem_barrier_all();
    for (size_t at = 0; at < sizeof global; at += 4 * MIB)
        CHECK_EQ(memcmp(global + at, piece, PIECE), 0);
}

static void use_a_sparse_region(void)
{
    static shmemx_slice_t mine;
    const size_t size = (size_t)4096 * MIB;
    char *base = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    shmemx_region_h region;
    shmemx_slice_t theirs;
    shmemx_req_h request;

    CHECK(base != MAP_FAILED && madvise(base, size, MADV_NOHUGEPAGE) == 0);
    CHECK_EQ(shmemx_region_register(base, size, NULL, NULL, &region), 0);
    CHECK_EQ(shmemx_region_slice(region, &mine), 0);
    shmem_barrier_all();
    shmem_getmem(&theirs, &mine, sizeof mine, next);
    for (size_t at = 0; at < size; at += 64 * MIB) {
        CHECK_EQ(shmemx_slice_put_nb(SHMEM_CTX_DEFAULT, &theirs, at, piece, PIECE, &request), 0);
        CHECK_EQ(shmemx_req_wait(&request), 0);
        CHECK_EQ(shmemx_slice_get_nb(SHMEM_CTX_DEFAULT, back, &theirs, at, PIECE, &request), 0);
        CHECK_EQ(shmemx_req_wait(&request), 0);
        CHECK_EQ(memcmp(back, piece, PIECE), 0);
    }
    shmem_barrier_all();
    CHECK_EQ(shmemx_region_release(region), 0);
    CHECK_EQ(munmap(base, size), 0);
}

/* The block starts in a huge page that a transfer has pinned. The script knows whether the kernel
 * makes huge pages at all. */
static void allocate_a_large_block(void)
{
    char *small = shmem_malloc(PIECE);

    shmem_putmem(small, piece, PIECE, next);
    char *large = shmem_malloc(16 * MIB);
    CHECK(large);
    shmem_putmem(large + 8 * MIB, piece, PIECE, next);
    shmem_barrier_all();
    CHECK_EQ(memcmp(large + 8 * MIB, piece, PIECE), 0);
    printf("huge %ld\n", amount_in("/proc/self/smaps_rollup", "ShmemPmdMapped:"));
}

int main(void)
{
    shmem_init();
    next = (shmem_my_pe() + 1) % shmem_n_pes();
    for (size_t i = 0; i < PIECE; i++)
        piece[i] = (char)(1 + i % 101);
    allocate_a_large_block();
    use_a_sparse_region();
    barely_use_a_global();
    const long peak = amount_in("/proc/self/status", "VmHWM:");
    CHECK_THAT(peak < 200, "the PE held %ld MiB", peak);
    printf("peak %ld\n", peak);
    shmem_finalize();
    return 0;
}
