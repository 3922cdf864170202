#include "transports/ofi/congestion.h"

#include "util/clock.h"
#include "util/compiler.h"
#include "util/error.h"
#include "util/settings.h"

#include <dirent.h>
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

static union pash_ofi_ip_address address_of(const void *name)
{
    union pash_ofi_ip_address address = {0};
    memcpy(&address, name, sizeof address.any.sa_family);
    if (address.any.sa_family == AF_INET || address.any.sa_family == AF_INET6)
        memcpy(&address, name,
               address.any.sa_family == AF_INET ? sizeof address.v4 : sizeof address.v6);
    return address;
}

static bool are_same(const union pash_ofi_ip_address *a, const union pash_ofi_ip_address *b)
{
    if (a->any.sa_family != b->any.sa_family)
        return false;
    if (a->any.sa_family == AF_INET)
        return a->v4.sin_port == b->v4.sin_port && a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr;
    return a->any.sa_family == AF_INET6 && a->v6.sin6_port == b->v6.sin6_port &&
           IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
}

/* The listener and what it has accepted have the endpoint's address; the rest lead to a peer's. */
static bool is_endpoints(const struct pash_ofi_congestion *congestion, int socket)
{
    union pash_ofi_ip_address address = {0};
    socklen_t size = sizeof address;

    if (getsockname(socket, &address.any, &size) == 0 && are_same(&address, &congestion->own))
        return true;
    size = sizeof address;
    if (getpeername(socket, &address.any, &size) != 0)
        return false;
    for (size_t i = 0; i < congestion->peer_count; i++)
        if (are_same(&address, &congestion->peers[i]))
            return true;
    return false;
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

bool pash_ofi_congestion_can_cap(void)
{
    const int trial = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (trial < 0)
        return false;
    const bool can = cap_pauses(trial);
    (void)close(trial);
    return can;
}

double pash_ofi_congestion_longest_pause(bool is_capped)
{
    return TIME_TO_RESOLVE + (is_capped ? cap() : within_range(pash_settings.peer_timeout));
}

static void search(struct pash_ofi_congestion *congestion)
{
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return;
    for (const struct dirent *entry; (entry = readdir(descriptors));) {
        char *end = NULL;
        const int descriptor = (int)strtol(entry->d_name, &end, 10);
        if (*end || !is_endpoints(congestion, descriptor))
            continue;
        congestion->replacing |= pash_settings.ofi_congestion == PASH_CONGESTION_AUTO &&
                                 uses_bbr(descriptor) && choose_reno(descriptor);
        congestion->capping |= cap_pauses(descriptor);
    }
    (void)closedir(descriptors);
}

void pash_ofi_congestion_open(struct pash_ofi_congestion *congestion, const void *own_name)
{
    congestion->own = address_of(own_name);
    search(congestion);
    if (congestion->replacing)
        pash_debug("TCP connections use Reno in place of BBR");
}

void pash_ofi_congestion_add_peer(struct pash_ofi_congestion *congestion, const void *name)
{
    if (!congestion->replacing && !congestion->capping)
        return;
    union pash_ofi_ip_address *grown =
        realloc(congestion->peers, (congestion->peer_count + 1) * sizeof *grown);
    if (grown) {
        congestion->peers = grown;
        congestion->peers[congestion->peer_count++] = address_of(name);
    }
}

void pash_ofi_congestion_close(struct pash_ofi_congestion *congestion)
{
    free(congestion->peers);
    *congestion = (struct pash_ofi_congestion){0};
}

void pash_ofi_congestion_review(struct pash_ofi_congestion *congestion, unsigned connections)
{
    if (!(congestion->replacing || congestion->capping) || connections == congestion->reviewed ||
        pash_now() < congestion->next_search)
        return;
    const uint64_t began = pash_now();
    congestion->reviewed = connections;
    search(congestion);
    congestion->next_search = began + REST * (pash_now() - began);
}
