/* The sweep of sized.c and link.c. Sizes stand on both sides of each change of protocol. */
#ifndef BENCH_SIZES_H
#define BENCH_SIZES_H

#include "bench.h"

enum { MOST_BYTES = 4 << 20 };

/* clang-format off */
#define EACH_SIZE(X) \
    X("8", 8) X("64", 64) X("512", 512) X("4k", 4 << 10) X("8k", 8 << 10) X("16k", 16 << 10) \
    X("20k", 20 << 10) X("32k", 32 << 10) X("64k", 64 << 10) X("256k", 256 << 10) \
    X("1m", 1 << 20) X("4m", MOST_BYTES)
/* clang-format on */

#endif
