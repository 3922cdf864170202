/* The network starts only after main has ended by pthread_exit, and /proc/net with it. */
#include "check.h"

#include <pthread.h>

static long arrived;
static pthread_t main_thread;

static void *work(void *unused)
{
    CHECK_EQ(pthread_join(main_thread, NULL), 0);
    while (access("/proc/net/route", R_OK) == 0)
        usleep(1000);
    shmem_init();
    shmem_long_atomic_inc(&arrived, 0);
    shmem_barrier_all();
    CHECK_EQ(shmem_long_g(&arrived, 0), shmem_n_pes());
    shmem_finalize();
    return unused;
}

int main(void)
{
    pthread_t worker;
    main_thread = pthread_self();
    CHECK_EQ(pthread_create(&worker, NULL, work, NULL), 0);
    pthread_exit(NULL);
}
