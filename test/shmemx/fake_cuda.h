/* What a test may ask the fake driver, through dlsym. */
#ifndef TEST_SHMEMX_FAKE_CUDA_H
#define TEST_SHMEMX_FAKE_CUDA_H

#include <stddef.h>

enum { FAKE_CUDA_DEVICES = 3 };

struct fake_cuda_state {
    int live_objects; /* allocations, imports, streams and retained contexts */
    int imports;
    int pinned_copies; /* between a device and page-locked memory */
    struct {
        int version;
        int ordinal; /* -1 for the CPU */
        const void *start;
        size_t bytes;
        const void *stream;
    } last_prefetch;
};

typedef struct fake_cuda_state fake_cuda_query(void);

#endif
