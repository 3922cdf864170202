/* What PEs publish to each other at start-up, and the keys learnt since. */
#ifndef PASH_TRANSPORTS_OFI_ADDRESS_H
#define PASH_TRANSPORTS_OFI_ADDRESS_H

#include "transports/ofi/domains.h"
#include "transports/ofi/fabric.h"
#include "transports/ofi/wire.h"

/* The grants known for one peer. Old ones make way for new, and can be asked for again. */
struct pash_grants {
    struct pash_grant *known;
    unsigned count;
    unsigned next_evicted;
};

/* What a PE has started on, while the job comes to agree. */
struct pash_choice {
    uint16_t provider; /* its rank */
    uint16_t cause;
    struct pash_networks networks;
};

size_t pash_address_write(void *buffer, const struct pash_choice *choice);
/* Copies the start of what that PE last published, which begins with PASH_WIRE_VERSION, and returns
 * the size of the whole. Ends the job if it is another version's. */
size_t pash_address_read(const struct pash_peer_directory *directory, int pe, void *start,
                         size_t bytes);
struct pash_choice pash_address_choice(const struct pash_peer_directory *directory, int pe);
/* Ends the job unless that PE made the same choices as this one. */
void pash_address_check(const struct pash_peer_directory *directory, int pe);
/* Only a warning, since hosts that are containers may share their loopback interface. */
void pash_address_warn_of_loopback(const struct pash_peer_directory *directory, int pe, int npes);
/* Checks it, makes it known to the provider, and learns its grants. */
fi_addr_t pash_address_resolve(const struct pash_peer_directory *directory, int pe,
                               struct pash_grants *grants);

static inline bool pash_grant_covers(const struct pash_grant *grant, struct pash_address address)
{
    return grant->segment == address.segment && address.offset - grant->offset < grant->size;
}

const struct pash_grant *pash_grants_find(const struct pash_grants *grants,
                                          struct pash_address address);
/* Those that are good for one transfer are not kept. */
void pash_grants_add(struct pash_grants *grants, const struct pash_grant *grant);

#endif
