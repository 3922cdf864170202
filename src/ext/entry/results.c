#include "ext/entry/results.h"

#include "util/clock.h"

#include <errno.h>

int pash_result_of(int error)
{
    switch (error) {
    case 0:
        return 0;
    case EINVAL:
        return SHMEMX_ERR_INVALID;
    case ERANGE:
        return SHMEMX_ERR_RANGE;
    case ESTALE:
        return SHMEMX_ERR_STALE;
    case ENODEV:
        return SHMEMX_ERR_NO_DEVICE;
    case ENOTSUP:
        return SHMEMX_ERR_UNSUPPORTED;
    default: /* some limit: on memory, locked pages, descriptors or file size */
        return SHMEMX_ERR_NO_MEMORY;
    }
}

const char *shmemx_strerror(int error)
{
    switch (error) {
    case 0:
        return "success";
    case SHMEMX_PENDING:
        return "the operation is not complete yet";
    case SHMEMX_ERR_INVALID:
        return "invalid argument or handle";
    case SHMEMX_ERR_NO_MEMORY:
        return "not enough memory";
    case SHMEMX_ERR_RANGE:
        return "the range overflows or is out of bounds";
    case SHMEMX_ERR_STALE:
        return "stale: the region has been released";
    case SHMEMX_ERR_NO_DEVICE:
        return "no CUDA driver, or no such device";
    case SHMEMX_ERR_UNSUPPORTED:
        return "this kind of memory does not support the operation";
    default:
        return "unknown error code";
    }
}

double shmemx_wtime(void)
{
    return (double)pash_now() / (double)PASH_SECOND;
}
