/* A component may start and finish the library inside a program
 * that already uses it. */
#include <assert.h>
#include <shmem.h>

static int is_running(void)
{
    int initialized;
    shmem_query_initialized(&initialized);
    return initialized;
}

int main(void)
{
    int level;
    assert(!is_running());
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &level);
    assert(level == SHMEM_THREAD_MULTIPLE);

    shmem_init(); /* the component's */
    shmem_finalize();
    assert(is_running());

    shmem_finalize();
    assert(!is_running());
    return 0;
}
