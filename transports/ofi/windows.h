/* The memory that this PE lets peers reach. */
#ifndef PASH_TRANSPORTS_OFI_WINDOWS_H
#define PASH_TRANSPORTS_OFI_WINDOWS_H

#include "transports/ofi/pins.h"
#include "transports/ofi/wire.h"

struct pash_exposed {
    uint64_t segment;
    char *base;
    size_t size;
    /* `size` for writable host memory that is not being withdrawn, else 0: the decoder's one test.
     */
    size_t plain_size;
    const struct pash_device *device;
    struct pash_pieces pieces;
    bool exists;
    bool messages_only;
    bool read_only;
    bool revocable;
    uint64_t leases;
    struct pash_completion *withdrawal; /* set while it waits for leases to end */
};

extern PASH_HIDDEN struct pash_exposed pash_fixed_exposed[PASH_FIXED_SEGMENTS];

/* As `expose` and `withdraw` of struct pash_transport. */
int pash_windows_expose(const struct pash_window *window);
void pash_windows_withdraw(uint64_t segment, struct pash_completion *completion);
/* Before the endpoint closes. The fixed segments stay, for another provider. */
void pash_windows_deregister(void);
void pash_windows_close(void);

/* NULL if there is none. */
struct pash_exposed *pash_windows_find(uint64_t segment);
/* `offset` lies in the segment. May register memory, but takes no lease. */
struct pash_grant pash_windows_grant(struct pash_exposed *exposed, size_t offset);
/* May free `exposed`. */
void pash_windows_end_lease(struct pash_exposed *exposed);

/* The registration of a piece of a fixed segment that holds all of a local range, or NULL. */
const struct pash_registration *pash_windows_covering(const void *start, size_t bytes);
/* The device of the registered window around `address`, or else of any such window, or NULL. */
const struct pash_device *pash_windows_device(const void *address);

#endif
