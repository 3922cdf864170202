/* A program with its own layer over OpenSHMEM, and a last PE that is late for a barrier. */
#include <shmem.h>
#include <time.h>

static long counter;
static char block[2][1 << 17];
static volatile int calls; /* keeps each call from becoming a jump */

static inline __attribute__((always_inline)) void inlined_add(int pe)
{
    shmem_long_atomic_add(&counter, 1, pe); /* at: add */
    calls++;
}

static __attribute__((noinline)) void layer_add(int pe)
{
    inlined_add(pe); /* at: layer */
}

static __attribute__((noinline)) void layer_barrier(void)
{
    shmem_barrier_all(); /* at: barrier */
    calls++;
}

int main(void)
{
    shmem_init();
    const int me = shmem_my_pe();
    const int npes = shmem_n_pes();

    for (int i = 0; i < 30000; i++) {
        for (int pe = 0; pe < npes; pe++)
            layer_add(pe); /* at: often */
        layer_add(me);     /* at: seldom */
    }
    layer_barrier(); /* at: first */
    if (me == npes - 1)
        nanosleep(&(struct timespec){.tv_nsec = 300000000}, NULL);
    layer_barrier(); /* at: late */
    shmem_putmem(block[0], block[1], sizeof block[0], (me + 1) % npes);
    for (int i = 0; i < 100; i++)
        shmem_sync_all();
#line 7 "odd\"\\<b>\377.c"
    shmem_quiet(), shmem_barrier_all();
    shmem_finalize();
    return 0;
}
