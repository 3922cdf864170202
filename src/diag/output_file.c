#include "diag/output_file.h"

#include "util/error.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void check_writable(const struct pash_output_kind *kind, const char *path)
{
    struct stat status;
    char *directory = strndup(path, (size_t)(strrchr(path, '/') - path) + 1);
    int error = 0;

    if (!directory)
        error = ENOMEM;
    else if (stat(path, &status) != 0)
        error = errno != ENOENT || access(directory, W_OK | X_OK) != 0 ? errno : 0;
    else
        error = S_ISDIR(status.st_mode) ? EISDIR : access(path, W_OK) != 0 ? errno : 0;
    free(directory);
    if (error)
        pash_fatal("cannot write the %s %s: %s; name another file with --%s=FILE or %s", kind->noun,
                   path, strerror(error), kind->noun, kind->setting);
}

/* Standard output or error, if the path names one of them. */
static FILE *standard_stream(const char *path)
{
    FILE *const streams[] = {stdout, stderr};
    struct stat named;
    struct stat opened;

    for (size_t i = 0; i < PASH_COUNT(streams); i++)
        if (stat(path, &named) == 0 && fstat(fileno(streams[i]), &opened) == 0 &&
            named.st_dev == opened.st_dev && named.st_ino == opened.st_ino)
            return streams[i];
    return NULL;
}

bool pash_output_is_stream(const char *path)
{
    struct stat status;
    return (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) || standard_stream(path);
}

char *pash_output_path(const struct pash_output_kind *kind, const char *name)
{
    char here[PATH_MAX] = "";
    char *path = NULL;

    if (name[0] != '/' && !getcwd(here, sizeof here))
        pash_fatal("cannot name the directory for the %s: %s; give an absolute path", kind->noun,
                   strerror(errno));
    if (asprintf(&path, "%s%s%s", here, here[0] ? "/" : "", name) < 0)
        pash_fatal_errno("name an output file", ENOMEM);
    check_writable(kind, path);
    return path;
}

/* The job's own results matter more, so a failure is only a warning. */
bool pash_output_write(const struct pash_output_kind *kind, const char *path,
                       void (*fill)(void *subject, FILE *out), void *subject)
{
    /* Opened afresh, the program's own output would be overwritten. */
    FILE *shared = standard_stream(path);
    if (shared)
        (void)fflush(shared); /* a failure stays for the program to see */
    /* Emptying an old file first makes ext4 write the new one out as it is closed, which is slow.
     */
    const int file = shared ? fcntl(fileno(shared), F_DUPFD_CLOEXEC, 0)
                            : open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    FILE *out = file < 0 ? NULL : fdopen(file, "w");
    if (file >= 0 && !out)
        (void)close(file);
    if (out) {
        fill(subject, out);
        const bool failed = fflush(out) != 0 || ferror(out) ||
                            (!pash_output_is_stream(path) && ftruncate(file, ftello(out)) != 0);
        if (fclose(out) == 0 && !failed)
            return true;
    }
    pash_warn("cannot write the %s %s: %s; make room, or name another file with --%s=FILE",
              kind->noun, path, strerror(errno), kind->noun);
    return false;
}
