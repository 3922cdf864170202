/* PMI-1 on the socket PMI_FD: MPICH's Hydra and srun --mpi=pmi2. One line asks, one answers. */
#include "pmi/client.h"
#include "pmi/pmi1_wire.h"
#include "util/error.h"
#include "util/helper_thread.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    LINE_SIZE = 4096,
    NAME_SIZE = 257,
    /* In hexadecimal, with its command, this stays under the servers' lines of 1,024 bytes. */
    MOST_CHUNK_BYTES = 320,
    /* A value starts with its size. */
    SIZE_BYTES = 2
};

static int server = -1;
static int my_rank;
static char store[NAME_SIZE];
static size_t chunk_bytes;
static char reply[LINE_SIZE];
/* Held from a request until its reply has been read. */
static pthread_mutex_t conversation = PTHREAD_MUTEX_INITIALIZER;

/* Waits on a socket that the launcher left non-blocking. */
static bool may_retry(short event)
{
    struct pollfd wanted = {.fd = server, .events = event};
    return errno == EINTR || (errno == EAGAIN && (poll(&wanted, 1, -1) >= 0 || errno == EINTR));
}

static bool send_line(const char *line)
{
    for (size_t left = strlen(line); left;) {
        const ssize_t sent = send(server, line, left, MSG_NOSIGNAL);
        if (sent < 0 && !may_retry(POLLOUT))
            return false;
        if (sent > 0) {
            line += sent;
            left -= (size_t)sent;
        }
    }
    return true;
}

static bool receive_line(void)
{
    size_t length = 0;

    while (length == 0 || reply[length - 1] != '\n') {
        const ssize_t got = recv(server, reply + length, sizeof reply - 1 - length, 0);
        if (got == 0 || (got < 0 && !may_retry(POLLIN)))
            return false;
        length += got > 0 ? (size_t)got : 0;
        if (length == sizeof reply - 1)
            return false;
    }
    reply[length - 1] = '\0';
    return true;
}

/* Leaves the answer in `reply`, and returns whether it reports success. */
static PASH_PRINTF(2, 3) bool ask(const char *expected, const char *format, ...)
{
    char line[LINE_SIZE];
    char field[64];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    (void)pthread_mutex_lock(&conversation);
    const bool answered = send_line(line) && receive_line();
    (void)pthread_mutex_unlock(&conversation);
    if (!answered)
        pash_fatal("the launcher gave no %s on PMI_FD=%d; it or another PE may have ended",
                   expected, server);
    if (!pash_pmi1_field(reply, "cmd", field, sizeof field) || strcmp(field, expected) != 0)
        pash_fatal("the launcher answered \"%.200s\" on PMI_FD where %s was due; start the job "
                   "with oshrun",
                   reply, expected);
    return !pash_pmi1_field(reply, "rc", field, sizeof field) || strcmp(field, "0") == 0;
}

static void require(bool holds, const char *action)
{
    if (!holds)
        pash_fatal("cannot %s through PMI-1: the launcher answered \"%.200s\"", action, reply);
}

static int number_from_environment(const char *variable, int least, int most)
{
    const char *const text = getenv(variable);
    int number = 0;

    if (!text || !pash_pmi1_number(text, &number) || number < least || number > most)
        pash_fatal("the launcher's %s is \"%s\", not a number from %d to %d; keep its variables, "
                   "or start the job with oshrun",
                   variable, text ? text : "", least, most);
    return number;
}

static void pmi1_put(const char *key, const void *value, size_t size)
{
    unsigned char bytes[SIZE_BYTES + PASH_PMI_VALUE_MAX] = {(unsigned char)(size >> 8),
                                                            (unsigned char)size};
    char text[2 * MOST_CHUNK_BYTES + 1];

    memcpy(bytes + SIZE_BYTES, value, size);
    size += SIZE_BYTES;
    for (size_t at = 0; at < size; at += chunk_bytes) {
        pash_pmi1_encode(bytes + at, pash_min(chunk_bytes, size - at), text);
        require(ask("put_result", "cmd=put kvsname=%s key=pash-%s-%d-%zu value=%s\n", store, key,
                    my_rank, at, text),
                "publish this PE's address");
    }
}

static size_t pmi1_get(int rank, const char *key, void *value, size_t capacity)
{
    static const char action[] = "get another PE's address";
    unsigned char bytes[SIZE_BYTES + PASH_PMI_VALUE_MAX] = {0};
    char text[2 * MOST_CHUNK_BYTES + 1];
    size_t size = SIZE_BYTES;

    for (size_t at = 0; at < size; at += chunk_bytes) {
        require(ask("get_result", "cmd=get kvsname=%s key=pash-%s-%d-%zu\n", store, key, rank, at),
                action);
        require(pash_pmi1_field(reply, "value", text, sizeof text), action);
        const size_t got = strlen(text) / 2;
        require(got <= sizeof bytes - at && pash_pmi1_decode(text, bytes + at, got), action);
        size = SIZE_BYTES + ((size_t)bytes[0] << 8 | bytes[1]);
        require(size <= sizeof bytes && got == pash_min(chunk_bytes, size - at), action);
    }
    size -= SIZE_BYTES;
    memcpy(value, bytes + SIZE_BYTES, pash_min(size, capacity));
    return size;
}

static void pmi1_fence(void)
{
    require(ask("barrier_out", "cmd=barrier_in\n"), "wait for the other PEs");
}

/* Launchers leave the mapping out when it would not fit a value. This costs N x N look-ups. */
static void compare_host_names(int size, int *host_of_rank)
{
    const char *const mine = pash_host_name();
    char name[HOST_NAME_MAX + 1];

    pmi1_put("host", mine, strlen(mine) + 1);
    pmi1_fence();
    for (int rank = 0; rank < size; rank++)
        host_of_rank[rank] = pmi1_get(rank, "host", name, sizeof name) != strlen(mine) + 1 ||
                             memcmp(name, mine, strlen(mine)) != 0;
}

static void find_local_ranks(struct pash_pmi_job *job)
{
    static int *ranks;
    int *const host_of_rank = pash_calloc((size_t)job->size, sizeof *host_of_rank);
    char mapping[LINE_SIZE];
    size_t count = 0;

    if (!ask("get_result", "cmd=get kvsname=%s key=PMI_process_mapping\n", store) ||
        !pash_pmi1_field(reply, "value", mapping, sizeof mapping) ||
        !pash_pmi1_mapping(mapping, job->size, host_of_rank))
        compare_host_names(job->size, host_of_rank);
    for (int rank = 0; rank < job->size; rank++)
        count += host_of_rank[rank] == host_of_rank[my_rank];
    ranks = pash_calloc(count, sizeof *ranks);
    for (int rank = 0; rank < job->size; rank++)
        if (host_of_rank[rank] == host_of_rank[my_rank])
            ranks[job->local_count++] = rank;
    job->local_ranks = ranks;
    free(host_of_rank);
}

static void *watch_server(void *unused)
{
    struct pollfd hangup = {.fd = server, .events = POLLRDHUP};

    /* Once OpenSHMEM is finalized, an MPI library that shares the socket may have closed it. */
    if (TEMP_FAILURE_RETRY(poll(&hangup, 1, -1)) > 0 && !(hangup.revents & POLLNVAL) &&
        pash_pmi_state.active)
        pash_pmi_launcher_lost();
    return unused;
}

static void pmi1_init(struct pash_pmi_job *job)
{
    char field[32];
    int longest_value = 0;

    server = number_from_environment("PMI_FD", 0, INT_MAX);
    const int size = number_from_environment("PMI_SIZE", 1, INT_MAX);
    my_rank = number_from_environment("PMI_RANK", 0, size - 1);
    *job = (struct pash_pmi_job){.rank = my_rank, .size = size, .client = "pmi1"};
    if (fcntl(server, F_SETFD, FD_CLOEXEC) != 0)
        pash_fatal("the launcher's PMI_FD=%d is not open; make any wrapper pass descriptors on, or "
                   "unset PMI_FD to run as one PE",
                   server);

    require(ask("response_to_init", "cmd=init pmi_version=1 pmi_subversion=1\n"), "start");
    require(ask("maxes", "cmd=get_maxes\n") &&
                pash_pmi1_field(reply, "vallen_max", field, sizeof field) &&
                pash_pmi1_number(field, &longest_value) && longest_value > 2 * SIZE_BYTES,
            "learn the limit on values");
    chunk_bytes = pash_min(MOST_CHUNK_BYTES, ((size_t)longest_value - 1) / 2);
    require(ask("my_kvsname", "cmd=get_my_kvsname\n") &&
                pash_pmi1_field(reply, "kvsname", store, sizeof store),
            "learn the job's name");
    find_local_ranks(job);
    (void)pthread_detach(pash_thread_start("pash-pmi1", watch_server, NULL));
}

static void pmi1_abort(int status)
{
    char line[64];

    (void)snprintf(line, sizeof line, "cmd=abort exitcode=%d\n", status);
    (void)send_line(line); /* if the launcher is gone, so is the job */
}

static void pmi1_finalize(void)
{
    /* The reply belongs to whichever thread is waiting in a barrier. */
    const bool alone = pthread_mutex_trylock(&conversation) == 0;

    if (send_line("cmd=finalize\n") && alone)
        (void)receive_line();
    if (alone)
        (void)pthread_mutex_unlock(&conversation);
}

const struct pash_pmi_client pash_pmi1_client = {
    .init = pmi1_init,
    .put = pmi1_put,
    .fence = pmi1_fence,
    .get = pmi1_get,
    .abort = pmi1_abort,
    .finalize = pmi1_finalize,
};
