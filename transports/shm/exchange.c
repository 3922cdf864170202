#include "transports/shm/exchange.h"

#include "util/compiler.h"
#include "util/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Descriptors in flight count against the sender's limit on open files, so they go in small
 * bundles, each acknowledged, to a few members at a time. */
enum { BUNDLE = 64, MEMBERS_AT_ONCE = 8 };

struct bundle {
    int first; /* the index of the first descriptor */
    int count;
    int descriptors[BUNDLE];
};

union ancillary {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(BUNDLE * sizeof(int))];
};

static socklen_t address_of(uint64_t name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    const int length =
        snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "pashmina-%016" PRIx64, name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

/* `process` may be NULL. */
static bool is_same_user(int connection, pid_t *process)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid())
        return false;
    if (process)
        *process = peer.pid;
    return true;
}

static int accept_same_user(int listener, int *connection, pid_t *process)
{
    for (;;) {
        *connection = (int)TEMP_FAILURE_RETRY(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
        if (*connection < 0)
            return errno;
        if (is_same_user(*connection, process))
            return 0;
        (void)close(*connection);
    }
}

static int send_bundle(int connection, int first, const int *descriptors, int count)
{
    union ancillary control = {0};
    struct iovec payload = {&first, sizeof first};
    struct msghdr message = {.msg_iov = &payload, .msg_iovlen = 1};
    const size_t bytes = (size_t)count * sizeof(int);

    if (count > 0) {
        control.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(bytes), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(control.bytes + CMSG_LEN(0), descriptors, bytes);
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(bytes);
    }
    return TEMP_FAILURE_RETRY(sendmsg(connection, &message, MSG_NOSIGNAL)) < 0 ? errno : 0;
}

static void close_all(const int *descriptors, int count)
{
    for (int i = 0; i < count; i++)
        if (descriptors[i] >= 0)
            (void)close(descriptors[i]);
}

/* On failure the bundle is empty. */
static int receive_bundle(int connection, struct bundle *bundle)
{
    union ancillary control = {0};
    struct iovec payload = {&bundle->first, sizeof bundle->first};
    struct msghdr message = {.msg_iov = &payload,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};

    bundle->first = bundle->count = 0;
    const ssize_t received = TEMP_FAILURE_RETRY(recvmsg(connection, &message, MSG_CMSG_CLOEXEC));
    if (received <= 0)
        return received < 0 ? errno : ECONNRESET;
    if (message.msg_controllen > 0 && control.header.cmsg_type == SCM_RIGHTS) {
        bundle->count = (int)((control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int));
        memcpy(bundle->descriptors, control.bytes + CMSG_LEN(0),
               (size_t)bundle->count * sizeof(int));
    }
    if (!(message.msg_flags & MSG_CTRUNC))
        return 0;
    close_all(bundle->descriptors, bundle->count);
    bundle->count = 0;
    return EMFILE;
}

int pash_shm_listen(uint64_t name, int *listener)
{
    struct sockaddr_un address;
    const socklen_t length = address_of(name, &address);

    *listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (*listener < 0)
        return errno;
    if (bind(*listener, (struct sockaddr *)&address, length) == 0 &&
        listen(*listener, SOMAXCONN) == 0)
        return 0;
    const int error = errno;
    (void)close(*listener);
    return error;
}

/* Fills connections and descriptors for members 1 and up. */
static int gather(int listener, int members, int *connections, int *descriptors)
{
    for (int joined = 1; joined < members;) {
        int connection = -1;
        int error = accept_same_user(listener, &connection, NULL);
        if (error)
            return error;
        struct bundle bundle;
        error = receive_bundle(connection, &bundle);
        const int member = bundle.first;
        if (error || bundle.count != 1 || member < 1 || member >= members ||
            connections[member] >= 0) {
            close_all(bundle.descriptors, bundle.count);
            (void)close(connection);
            return error ? error : EPROTO;
        }
        connections[member] = connection;
        descriptors[member] = bundle.descriptors[0];
        joined++;
    }
    return 0;
}

/* Sends descriptors[first] up to descriptors[members - 1] over each of `count` connections. */
static int scatter(const int *connections, int count, const int *descriptors, int first,
                   int members)
{
    int error = 0;
    for (; first < members && !error; first += BUNDLE) {
        const int size = members - first < BUNDLE ? members - first : BUNDLE;
        struct bundle acknowledgement;
        for (int i = 0; i < count && !error; i++)
            error = send_bundle(connections[i], first, descriptors + first, size);
        for (int i = 0; i < count && !error; i++)
            error = receive_bundle(connections[i], &acknowledgement);
    }
    return error;
}

int pash_shm_lead(int listener, int members, int own, int extra, pash_shm_receiver *receive,
                  void *argument)
{
    /* The leader holds two descriptors a member for a moment. */
    struct rlimit usual;
    const bool raised =
        getrlimit(RLIMIT_NOFILE, &usual) == 0 &&
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){usual.rlim_max, usual.rlim_max}) == 0;
    int *connections = pash_calloc(2 * (size_t)members + 1, sizeof(int));
    int *descriptors = connections + members + 1;
    const int first = extra >= 0 ? -1 : 0;

    for (int member = 1; member < members; member++)
        connections[member] = descriptors[member] = -1;
    descriptors[-1] = extra;
    descriptors[0] = own;
    int error = gather(listener, members, connections, descriptors);
    for (int member = 1; member < members && !error; member += MEMBERS_AT_ONCE) {
        const int count = members - member < MEMBERS_AT_ONCE ? members - member : MEMBERS_AT_ONCE;
        error = scatter(connections + member, count, descriptors, first, members);
    }
    for (int index = first; index < members && !error; index++)
        error = receive(index, descriptors[index], argument);

    close_all(connections + 1, members - 1);
    close_all(descriptors + 1, members - 1);
    (void)close(listener);
    free(connections);
    if (raised)
        (void)setrlimit(RLIMIT_NOFILE, &usual);
    return error;
}

static int take_bundles(int connection, int members, pash_shm_receiver *receive, void *argument)
{
    struct bundle bundle;
    int error = 0;
    do {
        error = receive_bundle(connection, &bundle);
        if (!error && (bundle.first < -1 || bundle.first > members - bundle.count))
            error = EPROTO;
        if (!error)
            error = send_bundle(connection, bundle.first, NULL, 0);
        for (int i = 0; i < bundle.count && !error; i++)
            error = receive(bundle.first + i, bundle.descriptors[i], argument);
        close_all(bundle.descriptors, bundle.count);
    } while (!error && bundle.first + bundle.count < members);
    return error;
}

static int connect_to(uint64_t name, int *connection)
{
    struct sockaddr_un address;
    const socklen_t length = address_of(name, &address);
    int error = 0;

    *connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (*connection < 0)
        return errno;
    if (TEMP_FAILURE_RETRY(connect(*connection, (struct sockaddr *)&address, length)) != 0)
        error = errno;
    else if (!is_same_user(*connection, NULL))
        error = EACCES;
    if (error)
        (void)close(*connection);
    return error;
}

int pash_shm_join(uint64_t name, int member, int members, int own, pash_shm_receiver *receive,
                  void *argument)
{
    int connection = -1;
    int error = connect_to(name, &connection);
    if (error)
        return error;
    error = send_bundle(connection, member, &own, 1);
    if (!error)
        error = take_bundles(connection, members, receive, argument);
    (void)close(connection);
    return error;
}

int pash_shm_give(uint64_t name, int descriptor)
{
    int connection = -1;
    int error = connect_to(name, &connection);
    if (error)
        return error;
    error = send_bundle(connection, 0, &descriptor, descriptor >= 0);
    (void)close(connection);
    return error;
}

int pash_shm_take(int listener, int *descriptor, pid_t *giver)
{
    struct bundle bundle;
    int connection = -1;
    int error = accept_same_user(listener, &connection, giver);
    if (error)
        return error;
    error = receive_bundle(connection, &bundle);
    (void)close(connection);
    *descriptor = bundle.count > 0 ? bundle.descriptors[0] : -1;
    close_all(bundle.descriptors + 1, bundle.count - 1);
    return error;
}
