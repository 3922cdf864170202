/* A stand-in for libcuda.so.1 that aborts on any call that the CUDA Driver API reference forbids,
 * and takes the liberties that it allows: the CPU cannot touch device memory, new memory is not
 * zeroed, nothing on a stream happens until it is synchronized, and a device's handle is not its
 * ordinal.
 *
 * -DPREFETCH_V1 and -DPREFETCH_V2 choose its prefetch calls. FAKE_CUDA may be no-gpu, no-ipc or
 * no-concurrent-access. */
#define _GNU_SOURCE
#include "fake_cuda.h"

#include "ext/cuda_driver.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define DECLARE(symbol, parameters) pash_cu_result symbol parameters;
PASH_CU_FUNCTIONS(DECLARE)
PASH_CU_PREFETCHES(DECLARE)
fake_cuda_query fake_cuda_state;

#define REQUIRE(condition) ((condition) ? (void)0 : violation(__func__, #condition))
#define LOCKED() const int locked __attribute__((cleanup(unlock), unused)) = lock_driver()

enum { FIRST_HANDLE = 100, NO_DEVICE = 100, PEER_ACCESS_UNSUPPORTED = 217, HEADER = 1 << 16 };
enum { MEMORYTYPE_HOST = 1, MOST_CONTEXT_DEPTH = 8 };
#define DEVICE_BYTES ((size_t)1 << 30)

enum kind { DEVICE, IMPORTED, MANAGED, PINNED };

struct block {
    enum kind kind;
    int ordinal;
    char *address;
    size_t size;
    char *bytes;           /* where the data is */
    atomic_int *importers; /* device memory's, at the head of its file */
    int file;
    struct block *next;
};

struct work {
    char *dest;
    const char *source; /* NULL to set bytes */
    unsigned char value;
    size_t bytes;
    struct work *next;
};

struct CUctx_st {
    int retained;
};

struct CUstream_st {
    pash_cu_context context;
    struct work *first, *last;
    struct CUstream_st *next;
};

struct exported {
    pid_t process;
    int file;
    size_t size;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool started;
static struct fake_cuda_state state;
static struct CUctx_st contexts[FAKE_CUDA_DEVICES];
static struct block *blocks;
static struct CUstream_st *streams;
static _Thread_local pash_cu_context stack[MOST_CONTEXT_DEPTH];
static _Thread_local int depth;

static _Noreturn void violation(const char *function, const char *condition)
{
    fprintf(stderr, "fake CUDA: %s requires %s\n", function, condition);
    abort();
}

static bool pretends(const char *what)
{
    const char *setting = getenv("FAKE_CUDA");
    return setting && strcmp(setting, what) == 0;
}

static int lock_driver(void)
{
    REQUIRE(pthread_mutex_lock(&lock) == 0 && started);
    return 0;
}

static void unlock(const int *unused)
{
    (void)unused;
    REQUIRE(pthread_mutex_unlock(&lock) == 0);
}

static pash_cu_context current(void)
{
    REQUIRE(depth > 0 && stack[depth - 1]->retained > 0);
    return stack[depth - 1];
}

static int ordinal_of(int handle)
{
    REQUIRE(handle >= FIRST_HANDLE && handle < FIRST_HANDLE + FAKE_CUDA_DEVICES);
    return handle - FIRST_HANDLE;
}

static struct block *block_at(pash_cu_pointer address)
{
    struct block *block = blocks;
    while (block && address - (uintptr_t)block->address >= block->size)
        block = block->next;
    return block;
}

static struct CUstream_st **link_to(pash_cu_stream stream)
{
    struct CUstream_st **link = &streams;
    while (*link && *link != stream)
        link = &(*link)->next;
    REQUIRE(*link);
    return link;
}

static char *map(size_t size, int protection, int file)
{
    char *start =
        mmap(NULL, size, protection, file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, file, 0);
    REQUIRE(start != MAP_FAILED);
    return start;
}

static struct block *add_block(enum kind kind, size_t size, int file)
{
    struct block *block = calloc(1, sizeof *block);
    REQUIRE(block && size > 0);
    *block = (struct block){kind, (int)(current() - contexts), .size = size, .file = file,
                            .next = blocks};
    block->address = block->bytes = map(size, file < 0 ? PROT_READ | PROT_WRITE : PROT_NONE, -1);
    if (file >= 0) {
        block->importers = (void *)map(HEADER + size, PROT_READ | PROT_WRITE, file);
        block->bytes = (char *)block->importers + HEADER;
    }
    if (kind != IMPORTED)
        memset(block->bytes, 0xcd, size);
    state.live_objects++;
    return blocks = block;
}

static void remove_block(struct block *block)
{
    struct block **link = &blocks;
    while (*link != block)
        link = &(*link)->next;
    *link = block->next;
    REQUIRE(current() && munmap(block->address, block->size) == 0);
    if (block->file >= 0)
        REQUIRE(munmap(block->importers, HEADER + block->size) == 0 && close(block->file) == 0);
    state.live_objects--;
    free(block);
}

static struct block *block_starting(pash_cu_pointer address)
{
    struct block *block = block_at(address);
    REQUIRE(block && (uintptr_t)block->address == address);
    return block;
}

struct fake_cuda_state fake_cuda_state(void)
{
    LOCKED();
    return state;
}

pash_cu_result cuInit(unsigned flags)
{
    REQUIRE(flags == 0);
    if (pretends("no-gpu"))
        return NO_DEVICE;
    started = true;
    return 0;
}

pash_cu_result cuGetErrorString(pash_cu_result error, const char **text)
{
    *text = error ? "a fake error" : "no error";
    return 0;
}

pash_cu_result cuDeviceGet(int *device, int ordinal)
{
    LOCKED();
    if (ordinal < 0 || ordinal >= FAKE_CUDA_DEVICES)
        return PASH_CU_ERROR_INVALID_DEVICE;
    *device = FIRST_HANDLE + ordinal;
    return 0;
}

pash_cu_result cuDeviceGetAttribute(int *value, unsigned attribute, int device)
{
    LOCKED();
    (void)ordinal_of(device);
    REQUIRE(attribute == PASH_CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING ||
            attribute == PASH_CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS);
    *value = attribute == PASH_CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING ||
             !pretends("no-concurrent-access");
    return 0;
}

pash_cu_result cuDevicePrimaryCtxRetain(pash_cu_context *context, int device)
{
    LOCKED();
    *context = &contexts[ordinal_of(device)];
    (*context)->retained++;
    state.live_objects++;
    return 0;
}

/* The last release destroys whatever is in the context. */
pash_cu_result cuDevicePrimaryCtxRelease_v2(int device)
{
    LOCKED();
    const int ordinal = ordinal_of(device);
    REQUIRE(contexts[ordinal].retained-- > 0);
    for (const struct block *block = blocks; block; block = block->next)
        REQUIRE(contexts[ordinal].retained > 0 || block->ordinal != ordinal);
    state.live_objects--;
    return 0;
}

pash_cu_result cuCtxGetCurrent(pash_cu_context *context)
{
    LOCKED();
    *context = depth > 0 ? stack[depth - 1] : NULL;
    return 0;
}

pash_cu_result cuCtxPushCurrent_v2(pash_cu_context context)
{
    LOCKED();
    REQUIRE(context >= contexts && context < contexts + FAKE_CUDA_DEVICES);
    REQUIRE(context->retained > 0 && depth < MOST_CONTEXT_DEPTH);
    stack[depth++] = context;
    return 0;
}

pash_cu_result cuCtxPopCurrent_v2(pash_cu_context *context)
{
    LOCKED();
    *context = current();
    depth--;
    return 0;
}

pash_cu_result cuStreamCreate(pash_cu_stream *stream, unsigned flags)
{
    LOCKED();
    *stream = calloc(1, sizeof **stream);
    REQUIRE(*stream && flags <= PASH_CU_STREAM_NON_BLOCKING);
    **stream = (struct CUstream_st){.context = current(), .next = streams};
    streams = *stream;
    state.live_objects++;
    return 0;
}

pash_cu_result cuStreamSynchronize(pash_cu_stream stream)
{
    LOCKED();
    REQUIRE((*link_to(stream))->context == current());
    for (struct work *work; (work = stream->first); free(work)) {
        if (work->source)
            memmove(work->dest, work->source, work->bytes);
        else
            memset(work->dest, work->value, work->bytes);
        stream->first = work->next;
    }
    return 0;
}

pash_cu_result cuStreamDestroy_v2(pash_cu_stream stream)
{
    LOCKED();
    struct CUstream_st **link = link_to(stream);
    REQUIRE(!stream->first);
    *link = stream->next;
    free(stream);
    state.live_objects--;
    return 0;
}

pash_cu_result cuMemAlloc_v2(pash_cu_pointer *block, size_t bytes)
{
    LOCKED();
    if (bytes > DEVICE_BYTES)
        return PASH_CU_ERROR_OUT_OF_MEMORY;
    const int file = memfd_create("fake-cuda", MFD_CLOEXEC);
    REQUIRE(file >= 0 && ftruncate(file, (off_t)(HEADER + bytes)) == 0);
    *block = (uintptr_t)add_block(DEVICE, bytes, file)->address;
    return 0;
}

pash_cu_result cuMemAllocManaged(pash_cu_pointer *block, size_t bytes, unsigned flags)
{
    LOCKED();
    REQUIRE(flags == PASH_CU_MEM_ATTACH_GLOBAL);
    if (bytes > DEVICE_BYTES)
        return PASH_CU_ERROR_OUT_OF_MEMORY;
    *block = (uintptr_t)add_block(MANAGED, bytes, -1)->address;
    return 0;
}

pash_cu_result cuMemFree_v2(pash_cu_pointer block)
{
    LOCKED();
    struct block *found = block_starting(block);
    REQUIRE(found->kind == MANAGED || (found->kind == DEVICE && *found->importers == 0));
    remove_block(found);
    return 0;
}

pash_cu_result cuMemHostAlloc(void **block, size_t bytes, unsigned flags)
{
    LOCKED();
    REQUIRE(flags <= PASH_CU_MEMHOSTALLOC_PORTABLE);
    *block = add_block(PINNED, bytes, -1)->address;
    return 0;
}

pash_cu_result cuMemFreeHost(void *block)
{
    LOCKED();
    struct block *found = block_starting((uintptr_t)block);
    REQUIRE(found->kind == PINNED);
    remove_block(found);
    return 0;
}

/* Any other address is taken for pageable host memory. */
static char *bytes_at(pash_cu_pointer address, size_t bytes)
{
    const struct block *block = block_at(address);
    if (!block)
        return (char *)(uintptr_t)address;
    const size_t offset = address - (uintptr_t)block->address;
    REQUIRE(bytes <= block->size - offset);
    REQUIRE(block->kind != IMPORTED || &contexts[block->ordinal] == current());
    state.pinned_copies += block->kind == PINNED;
    return block->bytes + offset;
}

static pash_cu_result enqueue(pash_cu_stream stream, struct work work)
{
    struct work *added = malloc(sizeof *added);
    REQUIRE(added && (*link_to(stream))->context == current());
    *added = work;
    *(stream->first ? &stream->last->next : &stream->first) = added;
    stream->last = added;
    return 0;
}

pash_cu_result cuMemcpyAsync(pash_cu_pointer dest, pash_cu_pointer source, size_t bytes,
                             pash_cu_stream stream)
{
    LOCKED();
    REQUIRE(dest && source);
    return enqueue(stream,
                   (struct work){bytes_at(dest, bytes), bytes_at(source, bytes), .bytes = bytes});
}

pash_cu_result cuMemsetD8Async(pash_cu_pointer dest, unsigned char value, size_t bytes,
                               pash_cu_stream stream)
{
    LOCKED();
    REQUIRE(block_at(dest));
    return enqueue(stream, (struct work){bytes_at(dest, bytes), .value = value, .bytes = bytes});
}

pash_cu_result cuPointerGetAttributes(unsigned count, unsigned *attributes, void **values,
                                      pash_cu_pointer address)
{
    LOCKED();
    const struct block *found = block_at(address);
    const struct block block = found ? *found : (struct block){.ordinal = -2};
    const unsigned type = block.kind == PINNED ? MEMORYTYPE_HOST : PASH_CU_MEMORYTYPE_DEVICE;
    for (unsigned i = 0; i < count; i++) {
        if (attributes[i] == PASH_CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)values[i] = found ? type : 0;
        else if (attributes[i] == PASH_CU_POINTER_ATTRIBUTE_IS_MANAGED)
            *(unsigned *)values[i] = block.kind == MANAGED;
        else if (attributes[i] == PASH_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
            *(int *)values[i] = block.ordinal;
        else if (attributes[i] == PASH_CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
            *(pash_cu_pointer *)values[i] = (uintptr_t)block.address;
        else if (attributes[i] == PASH_CU_POINTER_ATTRIBUTE_RANGE_SIZE)
            *(size_t *)values[i] = block.size;
        else
            violation(__func__, "a known attribute");
    }
    return 0;
}

pash_cu_result cuPointerSetAttribute(const void *value, unsigned attribute, pash_cu_pointer address)
{
    LOCKED();
    const struct block *block = block_at(address);
    REQUIRE(current() && block && block->kind == DEVICE);
    REQUIRE(attribute == PASH_CU_POINTER_ATTRIBUTE_SYNC_MEMOPS && *(const unsigned *)value == 1);
    return 0;
}

pash_cu_result cuIpcGetMemHandle(pash_cu_ipc_handle *handle, pash_cu_pointer block)
{
    LOCKED();
    const struct block *found = block_starting(block);
    const struct exported exported = {getpid(), found->file, found->size};
    REQUIRE(current() && found->kind == DEVICE);
    memset(handle, 0x5a, sizeof *handle);
    memcpy(handle, &exported, sizeof exported);
    return 0;
}

pash_cu_result cuIpcOpenMemHandle_v2(pash_cu_pointer *block, pash_cu_ipc_handle handle,
                                     unsigned flags)
{
    LOCKED();
    struct exported exported;
    char path[64];
    memcpy(&exported, &handle, sizeof exported);
    REQUIRE(flags == PASH_CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    REQUIRE(handle.reserved[sizeof handle - 1] == 0x5a && exported.process != getpid());
    if (pretends("no-ipc"))
        return PEER_ACCESS_UNSUPPORTED;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)exported.process, exported.file);
    const int exporters_block_is_live = open(path, O_RDWR | O_CLOEXEC);
    REQUIRE(exporters_block_is_live >= 0);
    const struct block *imported = add_block(IMPORTED, exported.size, exporters_block_is_live);
    ++*imported->importers;
    state.imports++;
    *block = (uintptr_t)imported->address;
    return 0;
}

pash_cu_result cuIpcCloseMemHandle(pash_cu_pointer block)
{
    LOCKED();
    struct block *found = block_starting(block);
    REQUIRE(found->kind == IMPORTED && &contexts[found->ordinal] == current());
    --*found->importers;
    remove_block(found);
    return 0;
}

static pash_cu_result prefetch(int version, pash_cu_pointer start, size_t bytes, int ordinal,
                               pash_cu_stream stream)
{
    const struct block *block = block_at(start);
    REQUIRE(block && block->kind == MANAGED && bytes > 0 && bytes_at(start, bytes));
    REQUIRE(current() && (!stream || link_to(stream)));
    REQUIRE(ordinal < 0 || !pretends("no-concurrent-access"));
    state.last_prefetch.version = version;
    state.last_prefetch.ordinal = ordinal;
    state.last_prefetch.start = (void *)(uintptr_t)start;
    state.last_prefetch.bytes = bytes;
    state.last_prefetch.stream = stream;
    return 0;
}

#if defined(PREFETCH_V1) || !defined(PREFETCH_V2)
pash_cu_result cuMemPrefetchAsync(pash_cu_pointer start, size_t bytes, int device,
                                  pash_cu_stream stream)
{
    LOCKED();
    return prefetch(1, start, bytes, device == PASH_CU_DEVICE_CPU ? -1 : ordinal_of(device),
                    stream);
}
#endif

#ifdef PREFETCH_V2
pash_cu_result cuMemPrefetchAsync_v2(pash_cu_pointer start, size_t bytes, pash_cu_location location,
                                     unsigned flags, pash_cu_stream stream)
{
    LOCKED();
    const bool to_cpu = location.type == PASH_CU_MEM_LOCATION_TYPE_HOST;
    REQUIRE(flags == 0);
    REQUIRE(to_cpu || (location.type == PASH_CU_MEM_LOCATION_TYPE_DEVICE && location.id >= 0 &&
                       location.id < FAKE_CUDA_DEVICES));
    return prefetch(2, start, bytes, to_cpu ? -1 : location.id, stream);
}
#endif
