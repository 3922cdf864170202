/* Running a program that was linked to Open MPI's liboshmem on Pashmina's stand-in for it. */
#ifndef PASH_OSHRUN_COMPAT_H
#define PASH_OSHRUN_COMPAT_H

#include "tools/oshrun/options.h"

enum pash_compat {
    PASH_COMPAT_NEEDLESS,
    PASH_COMPAT_BY_PATH,
    PASH_COMPAT_BY_PRELOAD, /* its RPATH would come before LD_LIBRARY_PATH */
};

/* From the program's file, and from SHMEM_COMPAT in the environment that it is to have. */
enum pash_compat pash_compat_of(const struct pash_program *program, const char *setting);

#endif
