/* The executable's global and static variables as symmetric segments. A constructor moves them onto
 * the memory file, so that neighbours can map them. */
#ifndef PASH_CORE_MEMORY_STATIC_DATA_H
#define PASH_CORE_MEMORY_STATIC_DATA_H

#include "core/memory/segment.h"

struct pash_static_layout {
    uint64_t image, constants;            /* see pash_executable_identify */
    bool shared;                          /* whether the move was made */
    size_t offsets[PASH_STATIC_SEGMENTS]; /* of each segment's base, in the memory file */
    size_t end;                           /* in the memory file */
};

/* Sets the base and size of the static and constant segments. */
struct pash_static_layout pash_static_data_start(void);

#endif
