#include "diag/resolvers.h"

#include "util/clock.h"
#include "util/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BATCH = 128, LEADING_WORDS = 4 };

struct reader {
    int descriptor;
    uint64_t deadline;
    size_t start;
    size_t end;
    char buffer[1024];
};

/* -1 at the end or the deadline. */
static int next_byte(struct reader *reader)
{
    while (reader->start == reader->end) {
        const uint64_t now = pash_now();
        struct pollfd wanted = {.fd = reader->descriptor, .events = POLLIN};
        if (now >= reader->deadline)
            return -1;
        if (poll(&wanted, 1, (int)((reader->deadline - now) / PASH_MILLISECOND) + 1) <= 0)
            continue;
        const ssize_t size = read(reader->descriptor, reader->buffer, sizeof reader->buffer);
        if (size == 0 || (size < 0 && errno != EINTR))
            return -1;
        reader->start = 0;
        reader->end = size > 0 ? (size_t)size : 0;
    }
    return (unsigned char)reader->buffer[reader->start++];
}

static bool read_line(struct reader *reader, char *line, size_t size)
{
    size_t length = 0;
    int byte = 0;
    while ((byte = next_byte(reader)) >= 0 && byte != '\n')
        if (length + 1 < size)
            line[length++] = (char)byte;
    line[length] = '\0';
    return byte == '\n';
}

/* Each answer is "FUNCTION\nFILE:LINE[ (discriminator N)]\n", with "??" for what is unknown. */
static bool read_answer(struct reader *reader, struct pash_source *source)
{
    char function[sizeof source->function];
    char position[2048];

    if (!read_line(reader, function, sizeof function) ||
        !read_line(reader, position, sizeof position))
        return false;
    if (function[0] != '?')
        memcpy(source->function, function, sizeof function);
    char *colon = strrchr(position, ':');
    if (colon) {
        *colon = '\0';
        pash_source_set(source, position, (unsigned)strtoul(colon + 1, NULL, 10));
    }
    return true;
}

/* Not fork, whose handlers copy the symmetric memory; nor posix_spawn, whose file actions allocate.
 * The environment is left behind, with whatever it would preload. */
static __attribute__((noinline)) pid_t start(char *const *command, int output, int nowhere)
{
    static char *const environment[] = {NULL};
    const pid_t child = vfork();
    /* NOLINTBEGIN(clang-analyzer-unix.Vfork): descriptors are the child's own on Linux */
    if (child == 0) {
        if (dup2(output, STDOUT_FILENO) >= 0 && dup2(nowhere, STDERR_FILENO) >= 0)
            (void)execvpe(command[0], command, environment);
        _exit(EXIT_FAILURE);
    }
    /* NOLINTEND(clang-analyzer-unix.Vfork) */
    return child;
}

static void ask(char *const *command, struct pash_source **sources, size_t count, uint64_t deadline)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    const pid_t child = nowhere < 0 ? -1 : start(command, ends[1], nowhere);
    (void)close(ends[1]);
    if (nowhere >= 0)
        (void)close(nowhere);

    struct reader reader = {.descriptor = ends[0], .deadline = deadline};
    for (size_t i = 0; i < count && read_answer(&reader, sources[i]); i++)
        continue;
    (void)close(ends[0]);
    /* The program may reap children itself, and a reaped id is no longer ours to signal. */
    if (child > 0 && waitpid(child, NULL, WNOHANG) == 0 && kill(child, SIGKILL) == 0)
        (void)TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}

void pash_resolve_with_addr2line(const struct pash_place *places, struct pash_source *sources,
                                 size_t count, uint64_t deadline)
{
    char addresses[BATCH][sizeof "0x0123456789abcdef"];
    struct pash_source *asked[BATCH];
    const char *command[LEADING_WORDS + BATCH + 1] = {"addr2line", "-Cf", "-e", places[0].module};

    for (size_t next = 0; next < count && pash_now() < deadline;) {
        size_t batch = 0;
        for (; next < count && batch < BATCH; next++) {
            if (sources[next].line || strcmp(places[next].module, places[0].module) != 0)
                continue;
            (void)snprintf(addresses[batch], sizeof *addresses, "0x%" PRIx64, places[next].offset);
            command[LEADING_WORDS + batch] = addresses[batch];
            asked[batch++] = &sources[next];
        }
        command[LEADING_WORDS + batch] = NULL;
        if (batch > 0)
            ask((char *const *)command, asked, batch, deadline);
    }
}
