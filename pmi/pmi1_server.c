#include "pmi/pmi1_server.h"

#include "pmi/pmi1_wire.h"
#include "util/compiler.h"
#include "util/error.h"

#include <errno.h>
#include <search.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* The sizes include a terminator. */
enum { NAME_SIZE = 256, KEY_SIZE = 64, VALUE_SIZE = 1024, LINE_SIZE = 2048 };

struct client {
    int descriptor; /* -1 once it has gone */
    int program;
    bool is_in_barrier;
    bool is_in_spawn; /* the one request that has several lines */
    int spawns_left;  /* one reply follows the last program of a spawn */
    size_t length;
    char line[LINE_SIZE];
};

struct pair {
    char key[KEY_SIZE]; /* first, so that a key alone can be sought */
    char *value;
};

static const struct pash_server_callbacks *callbacks;
static struct client *clients;
static int client_count;
static int in_barrier;
static int poller = -1;
static void *store;

static int compare_keys(const void *left, const void *right)
{
    return strcmp(left, right);
}

/* A later value replaces an earlier one, since a wrapper may run several programs in turn. */
static void store_value(const char *key, const char *value)
{
    struct pair *const *const found = tfind(key, &store, compare_keys);
    struct pair *const pair = found ? *found : pash_calloc(1, sizeof *pair);

    (void)snprintf(pair->key, sizeof pair->key, "%s", key);
    free(pair->value);
    pair->value = strdup(value);
    if (!pair->value || !tsearch(pair, &store, compare_keys))
        pash_fatal_errno("allocate private memory", ENOMEM);
}

static void dismiss(struct client *client)
{
    /* A child between fork and exec may hold a copy, which would keep it registered. */
    (void)epoll_ctl(poller, EPOLL_CTL_DEL, client->descriptor, NULL);
    (void)close(client->descriptor);
    client->descriptor = -1;
}

/* A client awaits each reply, so one whose socket is full has broken the protocol. */
static PASH_PRINTF(2, 3) void reply(struct client *client, const char *format, ...)
{
    char line[LINE_SIZE];
    va_list arguments;

    va_start(arguments, format);
    const int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (client->descriptor >= 0 &&
        send(client->descriptor, line, (size_t)length, MSG_DONTWAIT | MSG_NOSIGNAL) != length)
        dismiss(client);
}

static int number_in(const char *request, const char *name, int fallback)
{
    char text[16];
    int number = 0;

    return pash_pmi1_field(request, name, text, sizeof text) && pash_pmi1_number(text, &number)
               ? number
               : fallback;
}

static void put(struct client *client, const char *request)
{
    char key[KEY_SIZE];
    char value[VALUE_SIZE];
    const bool fits = pash_pmi1_field(request, "key", key, sizeof key) &&
                      pash_pmi1_field(request, "value", value, sizeof value);

    if (fits)
        store_value(key, value);
    reply(client, "cmd=put_result %s\n", fits ? "rc=0 msg=success" : "rc=-1 msg=does_not_fit");
}

static void get(struct client *client, const char *request)
{
    char key[KEY_SIZE];
    struct pair *const *const found =
        pash_pmi1_field(request, "key", key, sizeof key) ? tfind(key, &store, compare_keys) : NULL;

    if (found)
        reply(client, "cmd=get_result rc=0 msg=success value=%s\n", (*found)->value);
    else
        reply(client, "cmd=get_result rc=-1 msg=no_such_key value=unknown\n");
}

static void enter_barrier(struct client *client)
{
    in_barrier += !client->is_in_barrier;
    client->is_in_barrier = true;
    if (in_barrier < client_count)
        return;
    in_barrier = 0;
    for (int rank = 0; rank < client_count; rank++) {
        clients[rank].is_in_barrier = false;
        reply(&clients[rank], "cmd=barrier_out\n");
    }
}

static void refuse_spawn(struct client *client, const char *line)
{
    client->is_in_spawn = strcmp(line, "endcmd") != 0;
    if (!client->spawns_left)
        client->spawns_left = number_in(line, "totspawns", 0);
    if (client->is_in_spawn || --client->spawns_left > 0)
        return;
    client->spawns_left = 0;
    pash_warn("PE %d asked to spawn processes, which oshrun cannot do", (int)(client - clients));
    reply(client, "cmd=spawn_result rc=-1\n");
}

static void greet(struct client *client, const char *request)
{
    const bool is_known = number_in(request, "pmi_version", 0) == 1;

    if (is_known)
        callbacks->connection((int)(client - clients), true);
    reply(client, "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=%d\n", is_known ? 0 : -1);
}

static void answer(struct client *client, const char *request)
{
    const int rank = (int)(client - clients);
    char command[32] = "";

    (void)pash_pmi1_field(request, "cmd", command, sizeof command); /* else it is unknown */
    if (client->is_in_spawn || strcmp(request, "mcmd=spawn") == 0) {
        refuse_spawn(client, request);
    } else if (strcmp(command, "init") == 0) {
        greet(client, request);
    } else if (strcmp(command, "get_maxes") == 0) {
        reply(client, "cmd=maxes kvsname_max=%d keylen_max=%d vallen_max=%d\n", NAME_SIZE, KEY_SIZE,
              VALUE_SIZE);
    } else if (strcmp(command, "get_appnum") == 0) {
        reply(client, "cmd=appnum appnum=%d\n", client->program);
    } else if (strcmp(command, "get_universe_size") == 0) {
        reply(client, "cmd=universe_size size=%d\n", client_count);
    } else if (strcmp(command, "get_my_kvsname") == 0) {
        reply(client, "cmd=my_kvsname kvsname=oshrun_%d\n", (int)getpid());
    } else if (strcmp(command, "put") == 0) {
        put(client, request);
    } else if (strcmp(command, "get") == 0) {
        get(client, request);
    } else if (strcmp(command, "barrier_in") == 0) {
        enter_barrier(client);
    } else if (strcmp(command, "finalize") == 0) {
        callbacks->connection(rank, false);
        reply(client, "cmd=finalize_ack\n");
    } else if (strcmp(command, "abort") == 0) {
        callbacks->abort(rank, number_in(request, "exitcode", EXIT_FAILURE));
    } else if (strcmp(command, "publish_name") == 0 || strcmp(command, "unpublish_name") == 0 ||
               strcmp(command, "lookup_name") == 0) {
        reply(client, "cmd=%.*s_result rc=1 msg=no_name_service\n", (int)strcspn(command, "_"),
              command);
    } else {
        pash_warn("PE %d wrote something other than a PMI-1 request to PMI_FD", rank);
        dismiss(client);
    }
}

static void read_requests(struct client *client)
{
    const ssize_t size = recv(client->descriptor, client->line + client->length,
                              sizeof client->line - client->length, MSG_DONTWAIT);
    char *end;

    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    client->length += size > 0 ? (size_t)size : 0;
    while (client->descriptor >= 0 && (end = memchr(client->line, '\n', client->length))) {
        *end++ = '\0';
        answer(client, client->line);
        client->length -= (size_t)(end - client->line);
        memmove(client->line, end, client->length);
    }
    if (client->descriptor >= 0 && (size <= 0 || client->length == sizeof client->line))
        dismiss(client);
}

void pash_pmi1_server_serve(void)
{
    struct epoll_event ready;

    while (poller >= 0 && epoll_wait(poller, &ready, 1, 0) > 0)
        read_requests(ready.data.ptr);
}

int pash_pmi1_server_start(int size, const struct pash_server_callbacks *job_callbacks)
{
    char mapping[64];

    callbacks = job_callbacks;
    client_count = size;
    clients = pash_calloc((size_t)size, sizeof *clients);
    (void)snprintf(mapping, sizeof mapping, "(vector,(0,1,%d))", size);
    store_value("PMI_process_mapping", mapping);
    poller = epoll_create1(EPOLL_CLOEXEC);
    if (poller < 0)
        pash_fatal_errno("start the PMI-1 server", errno);
    return poller;
}

int pash_pmi1_server_admit(int rank, int program,
                           void (*add)(const char *assignment, void *argument), void *argument)
{
    struct epoll_event readable = {.events = EPOLLIN, .data.ptr = &clients[rank]};
    struct stat identity;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        fstat(ends[1], &identity) != 0 || epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &readable) != 0)
        pash_fatal_errno("open a PE's PMI-1 socket", errno);
    clients[rank].descriptor = ends[0];
    clients[rank].program = program;

    const struct {
        const char *name;
        uintmax_t value;
    } variables[] = {{"PMI_FD", (uintmax_t)ends[1]},
                     {"PMI_RANK", (uintmax_t)rank},
                     {"PMI_SIZE", (uintmax_t)client_count},
                     {"MPI_LOCALRANKID", (uintmax_t)rank},
                     {"MPI_LOCALNRANKS", (uintmax_t)client_count},
                     {PASH_PMI1_FOR_MPI_VARIABLE, identity.st_ino}};
    for (size_t i = 0; i < PASH_COUNT(variables); i++) {
        char assignment[64];
        (void)snprintf(assignment, sizeof assignment, "%s=%ju", variables[i].name,
                       variables[i].value);
        add(assignment, argument);
    }
    return ends[1];
}
