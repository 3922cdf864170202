/* Many small requests. Once warm, those to a neighbour take no memory. */
#include "cases.h"

#include <sys/resource.h>

enum { WINDOW = 1000, WINDOWS = 100 };

static _Thread_local long allocations;

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);

void *malloc(size_t size)
{
    allocations++;
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    allocations++;
    return __libc_calloc(count, size);
}
#endif

static long page_faults(void)
{
    struct rusage usage;
    OK(getrusage(RUSAGE_SELF, &usage));
    return usage.ru_minflt;
}

static long counter;

static void add_a_window(void)
{
    static shmemx_req_h reqs[WINDOW];
    for (int i = 0; i < WINDOW; i++)
        OK(shmemx_long_atomic_add_nb(CTX, &counter, 1, next, &reqs[i]));
    OK(shmemx_req_wait_all(reqs, WINDOW));
}

static void steady(void)
{
    shmem_ctx_session_start(CTX, SHMEM_CTX_SESSION_BATCH, NULL, 0);
    add_a_window();
    const long allocations_before = allocations;
    const long faults_before = page_faults();
    for (int i = 1; i < WINDOWS; i++)
        add_a_window();
    /* Requests that were never used again would fill over a thousand pages. */
    if (shmem_ptr(&counter, next) && !getenv("SHMEM_DELAY"))
        CHECK(allocations == allocations_before && page_faults() - faults_before < 100);
    CHECK_EQ(shmem_long_atomic_fetch(&counter, next), WINDOW * WINDOWS);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(steady)};
    return run_cases(cases, COUNT_OF(cases), argc, argv);
}
