/* Built twice, with different WORDS: PEs 0 and 1 run one executable, and PE 2 the other. */
#include "check.h"

#ifndef WORDS
#define WORDS 1
#endif

static long words[WORDS];

int main(int argc, char **argv)
{
    (void)argv;
    shmem_init();
    const int me = shmem_my_pe();
    long *const on_heap = shmem_calloc(1, sizeof *on_heap);

    for (int pe = 0; pe < 3; pe++) {
        CHECK_EQ(shmem_addr_accessible(on_heap, pe), 1);
        CHECK_EQ(shmem_addr_accessible(words, pe), (pe == 2) == (me == 2));
        shmem_long_atomic_add(on_heap, me + 1, pe);
    }
    if (argc > 1 && me == 0)
        shmem_long_p(words, 1, 2);
    shmem_barrier_all();
    CHECK_EQ(*on_heap, 6);
    printf("PE %d used the heap\n", me);
    shmem_finalize();
    return 0;
}
