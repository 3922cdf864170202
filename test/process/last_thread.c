/* main ends by pthread_exit, while another thread still works. With an argument, nobody finalizes.
 */
#include "check.h"

#include <pthread.h>

static long arrived;
static pthread_t main_thread;

static void *work(void *skips_finalize)
{
    CHECK_EQ(pthread_join(main_thread, NULL), 0);
    usleep(300000);
    shmem_long_atomic_inc(&arrived, 0);
    shmem_barrier_all();
    printf("%ld arrived\n", shmem_long_g(&arrived, 0));
    if (!skips_finalize)
        shmem_finalize();
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t worker;
    shmem_init_thread(SHMEM_THREAD_SERIALIZED, &(int){0});
    main_thread = pthread_self();
    CHECK_EQ(pthread_create(&worker, NULL, work, argc > 1 ? argv[1] : NULL), 0);
    pthread_exit(NULL);
}
