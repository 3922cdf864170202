#include "util/thread.h"

#include "util/cancellation.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <ucontext.h>
#include <unistd.h>

PASH_THREAD_LOCAL struct pash_thread pash_thread;

void pash_thread_park(void)
{
    (void)pash_cancellation_defer();
    for (;;)
        (void)pause();
}

int pash_thread_count(void)
{
    struct stat tasks;
    /* The directory has a link for each thread, besides "." and "..". */
    return stat("/proc/self/task", &tasks) == 0 ? (int)tasks.st_nlink - 2 : -1;
}

/* The kernel's letter for it, or 0. */
static char state_of(pid_t thread)
{
    char text[256];

    (void)snprintf(text, sizeof text, "/proc/self/task/%d/stat", (int)thread);
    const int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    const ssize_t length = read(file, text, sizeof text);
    (void)close(file);
    const char *name_end = length > 3 ? memrchr(text, ')', (size_t)length - 2) : NULL;
    return (char)(name_end ? name_end[2] : 0);
}

bool pash_thread_is_asleep(pid_t thread)
{
    return state_of(thread) == 'S';
}

/* It stays listed, as a zombie, until the process ends. */
bool pash_main_thread_has_ended(void)
{
    return state_of(getpid()) == 'Z';
}

const void *pash_interrupted_at(const void *context)
{
    const ucontext_t *registers = context;
#if defined(__x86_64__)
    return (const void *)registers->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    return (const void *)registers->uc_mcontext.pc;
#else
    (void)registers;
    return NULL;
#endif
}
