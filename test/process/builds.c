/* Builds of this file with and without SWAP_VARIABLES or SWAP_FIELDS must not be taken for one. */
#include "check.h"

#ifdef SWAP_VARIABLES
long second = 1, first = 1;
#else
long first = 1, second = 1;
#endif

struct {
#ifdef SWAP_FIELDS
    long second, first;
#else
    long first, second;
#endif
} pair = {1, 1};

int main(void)
{
    shmem_init();
    if (shmem_my_pe() == 0) {
        shmem_long_p(&first, 5, 1);
        shmem_long_p(&pair.first, 5, 1);
    }
    shmem_barrier_all();
    CHECK(second == 1 && pair.second == 1);
    CHECK(shmem_my_pe() == 0 || (first == 5 && pair.first == 5));
    shmem_finalize();
    return 0;
}
