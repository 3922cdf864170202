/* Congestion control and back-off on the sockets of a TCP provider.
 *
 * BBR paces a connection at the rate that it last saw, which halves the speed of the bursts that
 * PEs exchange on a local network, so it is replaced by Reno. And TCP doubles its pauses during an
 * outage, so they are capped where the kernel can. Neither libfabric nor UCX has an option for
 * either, so the endpoint's sockets are found by their addresses. No other socket is touched. */
#ifndef PASH_TRANSPORTS_HOST_CONGESTION_H
#define PASH_TRANSPORTS_HOST_CONGESTION_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

union pash_ip_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

enum { PASH_MOST_TCP_PORTS = 4 };

/* Where one PE accepts connections. */
struct pash_tcp_ports {
    uint32_t count;
    union pash_ip_address addresses[PASH_MOST_TCP_PORTS];
};

/* None, unless the provider's name is an IP address. */
struct pash_tcp_ports pash_tcp_port_named(const void *name);

/* For a library that does not tell its listeners: those that appear between these two calls. The
 * second frees the census. */
struct pash_tcp_census {
    union pash_ip_address *addresses;
    size_t count;
};
struct pash_tcp_census pash_tcp_ports_count(void);
struct pash_tcp_ports pash_tcp_ports_since(struct pash_tcp_census earlier);

struct pash_congestion {
    bool replacing, capping;
    struct pash_tcp_ports own;
    union pash_ip_address *peers;
    size_t peer_count;
    unsigned reviewed;
    uint64_t next_search;
};

void pash_congestion_open(struct pash_congestion *congestion, const struct pash_tcp_ports *own);
void pash_congestion_add(struct pash_congestion *congestion, const struct pash_tcp_ports *peers);
void pash_congestion_close(struct pash_congestion *congestion);

/* Whether this kernel can cap the pauses. */
bool pash_congestion_can_cap(void);
/* For how many seconds TCP may stay silent after an outage of SHMEM_PEER_TIMEOUT. */
double pash_congestion_longest_pause(bool is_capped);

/* Looks for new sockets if `connections`, a count of those made so far, has grown. */
void pash_congestion_review(struct pash_congestion *congestion, unsigned connections);

#endif
