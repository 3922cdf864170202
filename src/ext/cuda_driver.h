/* The part of the CUDA driver's binary interface that is used, so that building needs no CUDA.
 * test/shmemx/cuda_abi.c compares it with NVIDIA's header. */
#ifndef PASH_EXT_CUDA_DRIVER_H
#define PASH_EXT_CUDA_DRIVER_H

#include <stddef.h>

typedef unsigned pash_cu_result;
typedef unsigned long long pash_cu_pointer;
typedef struct CUctx_st *pash_cu_context;
typedef struct CUstream_st *pash_cu_stream;

typedef struct {
    char reserved[64];
} pash_cu_ipc_handle;

typedef struct {
    unsigned type;
    int id;
} pash_cu_location;

/* clang-format off */
/* X(name without its CU_ or CUDA_, that prefix, value) */
#define PASH_CU_CONSTANTS(X) \
    X(ERROR_INVALID_VALUE, CUDA_, 1) \
    X(ERROR_OUT_OF_MEMORY, CUDA_, 2) \
    X(ERROR_INVALID_DEVICE, CUDA_, 101) \
    X(ERROR_INVALID_HANDLE, CUDA_, 400) \
    X(ERROR_NOT_SUPPORTED, CUDA_, 801) \
    X(DEVICE_CPU, CU_, -1) \
    X(DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, CU_, 41) \
    X(DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, CU_, 89) \
    X(POINTER_ATTRIBUTE_MEMORY_TYPE, CU_, 2) \
    X(POINTER_ATTRIBUTE_SYNC_MEMOPS, CU_, 6) \
    X(POINTER_ATTRIBUTE_IS_MANAGED, CU_, 8) \
    X(POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_, 9) \
    X(POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_, 11) \
    X(POINTER_ATTRIBUTE_RANGE_SIZE, CU_, 12) \
    X(MEMORYTYPE_DEVICE, CU_, 2) \
    X(MEM_LOCATION_TYPE_DEVICE, CU_, 1) \
    X(MEM_LOCATION_TYPE_HOST, CU_, 2) \
    X(MEM_ATTACH_GLOBAL, CU_, 1) \
    X(MEMHOSTALLOC_PORTABLE, CU_, 1) \
    X(STREAM_NON_BLOCKING, CU_, 1) \
    X(IPC_MEM_LAZY_ENABLE_PEER_ACCESS, CU_, 1)

/* X(symbol, parameters): every driver since CUDA 11.1 has these. */
#define PASH_CU_FUNCTIONS(X) \
    X(cuInit, (unsigned flags)) \
    X(cuGetErrorString, (pash_cu_result error, const char **text)) \
    X(cuDeviceGet, (int *device, int ordinal)) \
    X(cuDeviceGetAttribute, (int *value, unsigned attribute, int device)) \
    X(cuDevicePrimaryCtxRetain, (pash_cu_context *context, int device)) \
    X(cuDevicePrimaryCtxRelease_v2, (int device)) \
    X(cuCtxGetCurrent, (pash_cu_context *context)) \
    X(cuCtxPushCurrent_v2, (pash_cu_context context)) \
    X(cuCtxPopCurrent_v2, (pash_cu_context *context)) \
    X(cuStreamCreate, (pash_cu_stream *stream, unsigned flags)) \
    X(cuStreamSynchronize, (pash_cu_stream stream)) \
    X(cuStreamDestroy_v2, (pash_cu_stream stream)) \
    X(cuMemAlloc_v2, (pash_cu_pointer *block, size_t bytes)) \
    X(cuMemAllocManaged, (pash_cu_pointer *block, size_t bytes, unsigned flags)) \
    X(cuMemFree_v2, (pash_cu_pointer block)) \
    X(cuMemHostAlloc, (void **block, size_t bytes, unsigned flags)) \
    X(cuMemFreeHost, (void *block)) \
    X(cuMemcpyAsync, (pash_cu_pointer dest, pash_cu_pointer source, size_t bytes, \
                      pash_cu_stream stream)) \
    X(cuMemsetD8Async, (pash_cu_pointer dest, unsigned char value, size_t bytes, \
                        pash_cu_stream stream)) \
    X(cuPointerGetAttributes, (unsigned count, unsigned *attributes, void **values, \
                               pash_cu_pointer address)) \
    X(cuPointerSetAttribute, (const void *value, unsigned attribute, pash_cu_pointer address)) \
    X(cuIpcGetMemHandle, (pash_cu_ipc_handle *handle, pash_cu_pointer block)) \
    X(cuIpcOpenMemHandle_v2, (pash_cu_pointer *block, pash_cu_ipc_handle handle, unsigned flags)) \
    X(cuIpcCloseMemHandle, (pash_cu_pointer block))

/* A driver has one or both. The second came with CUDA 12.2, and takes a location for a device. */
#define PASH_CU_PREFETCHES(X) \
    X(cuMemPrefetchAsync, (pash_cu_pointer start, size_t bytes, int device, \
                           pash_cu_stream stream)) \
    X(cuMemPrefetchAsync_v2, (pash_cu_pointer start, size_t bytes, pash_cu_location location, \
                              unsigned flags, pash_cu_stream stream))
/* clang-format on */

#define PASH_CU_ENUMERATOR(name, prefix, value) PASH_CU_##name = (value),
enum { PASH_CU_CONSTANTS(PASH_CU_ENUMERATOR) };
#undef PASH_CU_ENUMERATOR

#endif
