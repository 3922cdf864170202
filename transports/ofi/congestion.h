/* Congestion control on the sockets of a TCP provider.
 *
 * BBR paces a connection at the rate that it last saw, which halves the speed of the bursts that
 * PEs exchange on a local network. libfabric has no option for it, so where BBR is the host's
 * default, the endpoint's sockets are found by their addresses and given Reno. No
 * other socket is touched. A failure only costs speed. */
#ifndef PASH_TRANSPORTS_OFI_CONGESTION_H
#define PASH_TRANSPORTS_OFI_CONGESTION_H

#include <stdint.h>

/* Names are the provider's; one that is no IP address is ignored. */
void pash_congestion_open(const void *own_name);
void pash_congestion_add_peer(const void *name);
void pash_congestion_close(void);

/* Looks for new sockets if `connections`, a count of those made so far, has grown. */
void pash_congestion_review(unsigned connections, uint64_t now);

#endif
