/* Operations that take several steps or leave the stream of batches: bulk data, native atomics, and
 * whatever needs a lease. */
#ifndef PASH_TRANSPORTS_OFI_TRANSFER_H
#define PASH_TRANSPORTS_OFI_TRANSFER_H

#include "transports/ofi/channel.h"

/* Whether its atomic or signal is the provider's to apply. */
static inline bool pash_op_is_native(const struct pash_op *op)
{
    return pash_fabric.native_atomics && !(op->flags & PASH_OP_CPU_ATOMIC) &&
           (op->kind == PASH_OP_ATOMIC || op->flags & PASH_OP_SIGNAL);
}

/* Returns 0, or the errno with which its memory could not be registered. */
int pash_transfers_open(void);
void pash_transfers_deregister(void);
void pash_transfers_close(void);

/* False when too many are under way. */
bool pash_transfer_start(struct pash_channel *channel, const struct pash_op *op);
/* Handles the completion of PASH_WORK_RMA. */
void pash_transfer_event(const struct pash_event *event);
/* Returns whether any ended. */
bool pash_transfers_advance(void);
bool pash_transfers_active(void);

/* Transfers are numbered as they start. */
uint64_t pash_transfers_next_ticket(void);
/* Whether one from before that ticket is still under way to `pe`, which may be PASH_EVERY_PE. */
bool pash_transfers_precede(const struct pash_channel *channel, int pe, uint64_t ticket);

#endif
