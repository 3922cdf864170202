#include "transports/host/congestion.h"

#include "util/clock.h"
#include "util/compiler.h"
#include "util/error.h"
#include "util/settings.h"

#include <dirent.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef TCP_RTO_MAX_MS
#define TCP_RTO_MAX_MS 44 /* Linux 6.15; older kernels refuse it */
#endif

/* In seconds: the range of that option, and the time to find the peer's hardware address again. */
enum { SHORTEST_CAP = 1, LONGEST_CAP = 120, TIME_TO_RESOLVE = 1 };

/* A search takes longer with each peer, so it rests for this many times as long as it ran. */
enum { REST = 20 };

struct pash_tcp_ports pash_tcp_port_named(const void *name)
{
    struct pash_tcp_ports named = {0};
    union pash_ip_address *address = &named.addresses[0];

    memcpy(address, name, sizeof address->any.sa_family);
    named.count = address->any.sa_family == AF_INET || address->any.sa_family == AF_INET6;
    if (named.count)
        memcpy(address, name,
               address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6);
    return named;
}

static bool are_same(const union pash_ip_address *a, const union pash_ip_address *b)
{
    if (a->any.sa_family != b->any.sa_family)
        return false;
    if (a->any.sa_family == AF_INET)
        return a->v4.sin_port == b->v4.sin_port && a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr;
    return a->any.sa_family == AF_INET6 && a->v6.sin6_port == b->v6.sin6_port &&
           IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
}

static bool is_among(const union pash_ip_address *address, const union pash_ip_address *list,
                     size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (are_same(address, &list[i]))
            return true;
    return false;
}

static void append(union pash_ip_address **list, size_t *count,
                   const union pash_ip_address *address)
{
    *list = reallocarray(*list, *count + 1, sizeof **list);
    if (!*list)
        pash_fatal_errno("allocate private memory", ENOMEM);
    (*list)[(*count)++] = *address;
}

static void visit_descriptors(void (*visit)(int descriptor, void *argument), void *argument)
{
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return;
    for (const struct dirent *entry; (entry = readdir(descriptors));) {
        char *end = NULL;
        const int descriptor = (int)strtol(entry->d_name, &end, 10);
        if (!*end)
            visit(descriptor, argument);
    }
    (void)closedir(descriptors);
}

static void note_listener(int socket, void *found)
{
    struct pash_tcp_census *census = found;
    union pash_ip_address address = {0};
    socklen_t size = sizeof address;
    int listens = 0;

    if (getsockopt(socket, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens}) !=
            0 ||
        !listens || getsockname(socket, &address.any, &size) != 0 ||
        !pash_tcp_port_named(&address).count)
        return;
    append(&census->addresses, &census->count, &address);
}

struct pash_tcp_census pash_tcp_ports_count(void)
{
    struct pash_tcp_census census = {0};
    visit_descriptors(note_listener, &census);
    return census;
}

struct pash_tcp_ports pash_tcp_ports_since(struct pash_tcp_census earlier)
{
    const struct pash_tcp_census now = pash_tcp_ports_count();
    struct pash_tcp_ports added = {0};

    for (size_t i = 0; i < now.count && added.count < PASH_MOST_TCP_PORTS; i++)
        if (!is_among(&now.addresses[i], earlier.addresses, earlier.count))
            added.addresses[added.count++] = now.addresses[i];
    free(now.addresses);
    free(earlier.addresses);
    return added;
}

/* A listener and what it has accepted have the endpoint's address; the rest lead to a peer's. */
static bool is_endpoints(const struct pash_congestion *congestion, int socket)
{
    union pash_ip_address address = {0};
    socklen_t size = sizeof address;

    if (getsockname(socket, &address.any, &size) == 0 &&
        is_among(&address, congestion->own.addresses, congestion->own.count))
        return true;
    size = sizeof address;
    return getpeername(socket, &address.any, &size) == 0 &&
           is_among(&address, congestion->peers, congestion->peer_count);
}

static bool uses_bbr(int socket)
{
    char name[16] = "";
    socklen_t size = sizeof name;
    return getsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, name, &size) == 0 &&
           strncmp(name, "bbr", strlen("bbr")) == 0;
}

/* Every user may choose Reno (see tcp(7)), and on a short path it opens its window sooner than
 * CUBIC does. */
static bool choose_reno(int socket)
{
    return setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, "reno", sizeof "reno" - 1) == 0;
}

static double within_range(double seconds)
{
    return seconds < SHORTEST_CAP ? SHORTEST_CAP : seconds > LONGEST_CAP ? LONGEST_CAP : seconds;
}

/* No shorter, since the kernel gives a connection up after 15 tries. */
static double cap(void)
{
    return within_range(pash_settings.peer_timeout / 4);
}

static bool cap_pauses(int socket)
{
    const int milliseconds = (int)(cap() * 1000);
    return pash_settings.peer_timeout > 0 &&
           setsockopt(socket, IPPROTO_TCP, TCP_RTO_MAX_MS, &milliseconds, sizeof milliseconds) == 0;
}

bool pash_congestion_can_cap(void)
{
    const int trial = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (trial < 0)
        return false;
    const bool can = cap_pauses(trial);
    (void)close(trial);
    return can;
}

double pash_congestion_longest_pause(bool is_capped)
{
    return TIME_TO_RESOLVE + (is_capped ? cap() : within_range(pash_settings.peer_timeout));
}

static void adjust(int socket, void *argument)
{
    struct pash_congestion *congestion = argument;

    if (!is_endpoints(congestion, socket))
        return;
    congestion->replacing |= pash_settings.ofi_congestion == PASH_CONGESTION_AUTO &&
                             uses_bbr(socket) && choose_reno(socket);
    congestion->capping |= cap_pauses(socket);
}

void pash_congestion_open(struct pash_congestion *congestion, const struct pash_tcp_ports *own)
{
    congestion->own = *own;
    visit_descriptors(adjust, congestion);
    if (congestion->replacing)
        pash_debug("TCP connections use Reno in place of BBR");
}

void pash_congestion_add(struct pash_congestion *congestion, const struct pash_tcp_ports *peers)
{
    for (size_t i = 0; i < pash_min(peers->count, PASH_MOST_TCP_PORTS); i++)
        if (congestion->replacing || congestion->capping)
            append(&congestion->peers, &congestion->peer_count, &peers->addresses[i]);
}

void pash_congestion_close(struct pash_congestion *congestion)
{
    free(congestion->peers);
    *congestion = (struct pash_congestion){0};
}

void pash_congestion_review(struct pash_congestion *congestion, unsigned connections)
{
    if (!(congestion->replacing || congestion->capping) || connections == congestion->reviewed ||
        pash_now() < congestion->next_search)
        return;
    const uint64_t began = pash_now();
    congestion->reviewed = connections;
    visit_descriptors(adjust, congestion);
    congestion->next_search = began + REST * (pash_now() - began);
}
