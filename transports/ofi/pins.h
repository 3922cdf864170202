/* Registering the program's memory. Where that pins it, it is done in pieces, when RMA first needs
 * them, and within two budgets: the limit on locked memory, and how much untouched memory pinning
 * may commit. What is not registered is reached by messages. */
#ifndef PASH_TRANSPORTS_OFI_PINS_H
#define PASH_TRANSPORTS_OFI_PINS_H

#include "transports/ofi/fabric.h"

struct pash_piece {
    size_t offset; /* in its segment */
    size_t size;
    struct pash_registration registration; /* empty if only messages reach it */
    size_t committed;                      /* bytes that were untouched when it was pinned */
    bool is_provisional;                   /* it may be registered when next asked for */
};

/* Of one segment, by offset. Peers remember their keys, so they stay until it is withdrawn. */
struct pash_pieces {
    struct pash_piece *sorted;
    size_t count;
};

/* `room` is how many bytes may be pinned. */
void pash_pins_open(size_t room);

/* The piece around an offset of the segment at `base`, registered now if that is wise. */
struct pash_piece pash_pieces_reach(struct pash_pieces *pieces, char *base, size_t size,
                                    size_t offset, const struct pash_device *device);
/* The same if it exists already, or NULL. */
const struct pash_piece *pash_pieces_find(const struct pash_pieces *pieces, size_t offset);
void pash_pieces_release(struct pash_pieces *pieces);

/* For a local buffer, while it is transferred: up to pash_pins_largest_loan bytes. Returns 0,
 * FI_EAGAIN if earlier loans must first end, or another error. */
size_t pash_pins_largest_loan(void);
int pash_pins_borrow(void *start, size_t bytes, enum pash_access access,
                     const struct pash_device *device, struct pash_registration *registration);
void pash_pins_return(struct pash_registration *registration);

#endif
