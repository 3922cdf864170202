#include "diag/profile/output.h"

#include "diag/profile/json.h"
#include "util/error.h"
#include "util/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SITES_SHOWN = 10, PES_SHOWN = 8 };

/* page.html, a string a line. The JSON takes the place of one. */
static const char *const page[] = {
#include "src/diag/profile/page.inc"
};
static const char json_line[] = "@profile@";

/* Set at the start. They are absolute, since the program may change its directory. */
static struct {
    char *json;
    char *page; /* NULL if the JSON goes to a stream, which has no directory to share */
} paths;

static void check_writable(const char *path)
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
        pash_fatal("cannot write the profile %s: %s; name another file with --profile=FILE or "
                   "SHMEM_PROFILE",
                   path, strerror(error));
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

static bool is_stream(const char *path)
{
    struct stat status;
    return (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) || standard_stream(path);
}

void pash_profile_check_path(void)
{
    static const char suffix[] = ".json";
    const char *name = pash_settings.profile;
    char here[PATH_MAX] = "";

    if (name[0] != '/' && !getcwd(here, sizeof here))
        pash_fatal_errno("name the directory for the profile", errno);
    if (asprintf(&paths.json, "%s%s%s", here, here[0] ? "/" : "", name) < 0)
        pash_fatal_errno("name the profile", ENOMEM);
    check_writable(paths.json);
    if (is_stream(paths.json))
        return;
    size_t stem = strlen(paths.json);
    if (stem >= sizeof suffix && strcmp(paths.json + stem - strlen(suffix), suffix) == 0)
        stem -= strlen(suffix);
    if (asprintf(&paths.page, "%.*s.html", (int)stem, paths.json) < 0)
        pash_fatal_errno("name the profile", ENOMEM);
    check_writable(paths.page);
}

static void write_page(const struct pash_profile *profile, FILE *out)
{
    for (size_t i = 0; i < PASH_COUNT(page); i++)
        if (strcmp(page[i], json_line) == 0)
            pash_profile_write_json(profile, out);
        else
            (void)fprintf(out, "%s\n", page[i]);
}

/* The job's own results matter more, so a failure is only a warning. */
static bool write_file(const struct pash_profile *profile, const char *path,
                       void (*fill)(const struct pash_profile *profile, FILE *out))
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
        fill(profile, out);
        const bool failed = fflush(out) != 0 || ferror(out) ||
                            (!is_stream(path) && ftruncate(file, ftello(out)) != 0);
        if (fclose(out) == 0 && !failed)
            return true;
    }
    pash_warn("cannot write the profile %s: %s; make room, or name another file with "
              "--profile=FILE",
              path, strerror(errno));
    return false;
}

static double seconds(uint64_t time)
{
    return (double)time / 1e9;
}

static void print_heading(const char *subject)
{
    pash_report("%12s %15s %10s %10s  %s", "calls", "bytes", "seconds", "waiting", subject);
}

#define PRINT_ROW(totals, format, ...)                                                \
    pash_report("%12" PRIu64 " %15" PRIu64 " %10.6f %10.6f  " format, (totals).calls, \
                (totals).bytes, seconds((totals).time), seconds((totals).waited), __VA_ARGS__)

static void print_sites(const struct pash_profile *profile)
{
    print_heading("routine and call site, over all PEs");
    for (size_t i = 0; i < pash_min(profile->site_count, SITES_SHOWN); i++) {
        const struct pash_profile_site *site = &profile->sites[i];
        PRINT_ROW(site->totals, "%s%s%s", site->routine, site->source.position[0] ? " at " : "",
                  site->source.position);
    }
    if (profile->site_count > SITES_SHOWN)
        pash_report("%51s  and %zu more", "", profile->site_count - SITES_SHOWN);
}

static int by_waiting(const void *left, const void *right, void *pes)
{
    const uint64_t a = ((const struct pash_profile_pe *)pes)[*(const int *)left].totals.waited;
    const uint64_t b = ((const struct pash_profile_pe *)pes)[*(const int *)right].totals.waited;
    return (a > b) - (a < b);
}

/* Of many PEs, those that waited least and most. */
static void print_pes(const struct pash_profile *profile)
{
    const int npes = profile->npes;
    int *order = pash_calloc((size_t)npes, sizeof *order);

    for (int pe = 0; pe < npes; pe++)
        order[pe] = pe;
    if (npes > PES_SHOWN)
        qsort_r(order, (size_t)npes, sizeof *order, by_waiting, profile->pes);
    print_heading("PE");
    for (int i = 0; i < npes; i++) {
        if (i < PES_SHOWN / 2 || i >= npes - PES_SHOWN / 2)
            PRINT_ROW(profile->pes[order[i]].totals, "PE %d", order[i]);
        else if (i == PES_SHOWN / 2)
            pash_report("%51s  %d more in between", "", npes - PES_SHOWN);
    }
    free(order);
}

void pash_profile_publish(const struct pash_profile *profile)
{
    pash_report("profile of %s: %d PE%s, %.3f s", program_invocation_short_name, profile->npes,
                profile->npes == 1 ? "" : "s", seconds(profile->pes[0].elapsed));
    print_sites(profile);
    print_pes(profile);
    for (size_t i = 0; i < profile->advice_count; i++)
        pash_report("advice: %s", profile->advice[i].text);
    const bool has_json = write_file(profile, paths.json, pash_profile_write_json);
    if (paths.page && write_file(profile, paths.page, write_page) && has_json)
        pash_report("wrote %s and %s", paths.json, paths.page);
}
