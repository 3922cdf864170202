/* A pointer into a block stands for the block, in every routine that frees or resizes. */
#include "check.h"

int main(void)
{
    shmem_init();
    char *const first = shmem_malloc(256);
    shmem_free(first + 64);
    char *block = shmalloc(256);
    shfree(block + 255);

    block = shmem_malloc(256);
    memset(block, 7, 256);
    block[0] = 1;
    char *const shrunk = shmem_realloc(block + 8, 128);
    CHECK(shrunk == block);
    char *const obstacle = shmem_malloc(64);
    block = shrealloc(shrunk + 8, 1 << 16);
    CHECK(block && block[0] == 1 && block[127] == 7);
    CHECK(!shmem_realloc(block + 1, 0));
    shmem_free(obstacle);

#ifndef __SANITIZE_ADDRESS__ /* which holds freed blocks back */
    CHECK(shmem_malloc(256) == first);
#endif
    shmem_finalize();
    return 0;
}
