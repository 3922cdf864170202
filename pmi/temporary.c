#include "pmi/temporary.h"

#include "util/error.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *pash_temporary_base(void)
{
    const char *const base = getenv("TMPDIR");
    return base && *base ? base : "/tmp";
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *place)
{
    (void)file, (void)type, (void)place;
    return remove(path) == 0 || errno == ENOENT ? 0 : -1;
}

/* A dying process, or the PMIx server's thread, may be changing the same tree. */
void pash_temporary_remove(const char *directory)
{
    enum { MOST_TRIES = 10 };
    struct stat found;

    for (int tries = 1;
         lstat(directory, &found) == 0 && S_ISDIR(found.st_mode) && found.st_uid == geteuid() &&
         nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) != 0;
         tries++) {
        if (tries == MOST_TRIES || (errno != ENOENT && errno != ENOTEMPTY)) {
            pash_warn("cannot remove %s: %s", directory, strerror(errno));
            return;
        }
    }
}
