/* A job on UCX keeps the program's signals, environment and mmap, and loads no libfabric. A child's
 * static data is its own. */
#define _GNU_SOURCE
#include "check.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

static long received;

static void handle(int signal)
{
    (void)signal;
}

int main(void)
{
    static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGHUP};
    const void *const code = dlsym(RTLD_DEFAULT, "mmap");
    char code_before[16];
    struct sigaction action;
    int status;

    memcpy(code_before, code, sizeof code_before);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        CHECK(signal(signals[i], handle) != SIG_ERR);
    shmem_init();
    shmem_long_p(&received, 7, (shmem_my_pe() + 1) % shmem_n_pes());
    shmem_barrier_all();

    CHECK(dlopen("libucp.so.0", RTLD_NOW | RTLD_NOLOAD));
    CHECK(!dlopen("libfabric.so.1", RTLD_NOW | RTLD_NOLOAD));
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        CHECK(sigaction(signals[i], NULL, &action) == 0 && action.sa_handler == handle);
    CHECK(memcmp(code_before, code, sizeof code_before) == 0);
    CHECK(!getenv("UCX_MEM_EVENTS") && !getenv("UCX_TCP_TX_SEG_SIZE"));

    const pid_t child = fork();
    if (child == 0)
        _exit((int)received++);
    CHECK(waitpid(child, &status, 0) == child);
    CHECK_EQ(WEXITSTATUS(status), 7);
    CHECK_EQ(shmem_long_g(&received, (shmem_my_pe() + 1) % shmem_n_pes()), 7);
    shmem_finalize();
}
