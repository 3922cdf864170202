/* How large the queues and buffers of a provider that pins memory may be: from the size of the job,
 * the cards' limits, and the limit on locked memory. */
#ifndef PASH_TRANSPORTS_OFI_SIZING_H
#define PASH_TRANSPORTS_OFI_SIZING_H

#include "transports/ofi/cards.h"
#include "util/compiler.h"

#include <stdint.h>

/* SIZE_MAX stands for no limit. */
struct pash_ofi_sizing_facts {
    size_t npes;
    size_t lockable;       /* by this PE */
    size_t least_lockable; /* by any PE; what all must agree on follows from this */
    size_t batch_memory;   /* as the user set it, or 0 */
    struct pash_ofi_card_limits card;
    /* rxm's settings where the user made them, or 0. */
    size_t rxm_buffer, rxm_sends, rxm_receives;
};

struct pash_ofi_sizes {
    size_t batch_memory;
    bool is_reduced;   /* by the limit on locked memory */
    size_t pin_room;   /* what is left of that limit for the program's data */
    size_t rxm_needs;  /* what rxm pins, which comes out of that room */
    size_t rxm_buffer; /* the longest message that needs no rendezvous */
    size_t rxm_sends;  /* for each peer */
    size_t rxm_receives;
    bool rxm_shares_receives;
    size_t rxm_universe;     /* the peers for which its completion queue has room */
    const char *exported[8]; /* the variables that were set for libfabric */
    size_t exported_count;
};

/* Fills in what the user's variables say. */
void pash_ofi_sizing_read_settings(struct pash_ofi_sizing_facts *facts);
struct pash_ofi_sizes pash_ofi_sizes_for(const struct pash_ofi_sizing_facts *facts);

/* libfabric takes these sizes only from the environment, most of them at its first use. The user's
 * values are left alone, and the second call removes ours. */
void pash_ofi_sizes_export(struct pash_ofi_sizes *sizes);
void pash_ofi_sizes_unexport(struct pash_ofi_sizes *sizes);

#endif
