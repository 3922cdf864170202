/* Grow a symmetric array, and survive a size that is too large. */
#include <assert.h>
#include <shmem.h>

int main(void)
{
    shmem_init();
    long *table = shmem_calloc(10, sizeof *table);
    assert(table && table[9] == 0);
    table[9] = 42;

    long *larger = shmem_realloc(table, 100000 * sizeof *table);
    assert(larger && larger[9] == 42);

    void *too_much = shmem_malloc(SIZE_MAX / 2);
    assert(too_much == NULL); /* on every PE */

    shmem_free(larger);
    shmem_finalize();
    return 0;
}
