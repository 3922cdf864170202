/* The protocol between hosts, for one PE: the entries of struct pash_transport, which says what
 * each does, but on an instance. `terms` is in startup.h. */
#ifndef PASH_TRANSPORTS_NET_NET_H
#define PASH_TRANSPORTS_NET_NET_H

#include "transports/net/state.h"

void pash_net_open(struct pash_net *net, const struct pash_fabric_ops *ops,
                   struct pash_fabric *fabric, int pe, int npes, int local_rank);
void pash_net_connect(struct pash_net *net, const struct pash_peer_directory *directory);
void pash_net_close(struct pash_net *net);
int pash_net_expose(struct pash_net *net, const struct pash_window *window);
void pash_net_withdraw(struct pash_net *net, uint64_t segment, struct pash_completion *completion);
bool pash_net_reaches_devices(struct pash_net *net);
struct pash_channel *pash_net_open_channel(struct pash_net *net, bool is_private);
void pash_net_close_channel(struct pash_channel *channel);
bool pash_net_post(struct pash_channel *channel, struct pash_op *op);
void pash_net_fence(struct pash_channel *channel);
void pash_net_flush(struct pash_channel *channel, int pe, struct pash_completion *completion);
bool pash_net_idle(struct pash_net *net);
bool pash_net_progress(struct pash_net *net, bool waiting);
uint64_t pash_net_prepare_sleep(struct pash_net *net, int *descriptor);
void pash_net_report(struct pash_net *net);

#endif
