#include "transports/ofi/pins.h"

#include "util/error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Pieces are aligned to their size. The usual one is a huge page, and memory that is in use gets
 * larger ones, since each costs every peer a round trip. */
#define SMALLEST_PIECE (64 * PASH_KIB)
#define USUAL_PIECE (2 * PASH_MIB)
#define LARGEST_PIECE (64 * PASH_MIB)
#define MOST_COMMITTED (64 * PASH_MIB)
#define MOST_FOR_LOANS (32 * PASH_MIB)

static struct {
    size_t first_size, last_size; /* of a piece */
    size_t for_pieces, for_loans; /* bytes that may yet be pinned */
    size_t largest_loan;
    size_t committed;
    unsigned loans;
} pins;

void pash_pins_open(size_t room)
{
    pins = (__typeof__(pins)){.last_size = LARGEST_PIECE};
    pins.for_loans = room == SIZE_MAX ? SIZE_MAX / 2 : pash_min(room / 3, MOST_FOR_LOANS);
    pins.for_pieces = room - pins.for_loans;
    pins.largest_loan = pash_max(pins.for_loans / 4, SMALLEST_PIECE);
    while (pins.last_size > SMALLEST_PIECE && pins.last_size > room / 8)
        pins.last_size /= 2;
    pins.first_size = pash_min(pins.last_size, USUAL_PIECE);
}

static size_t whole_pages(const void *start, size_t bytes)
{
    const size_t page = (size_t)getpagesize();
    return pash_round_up((uintptr_t)start % page + bytes, page);
}

/* How much memory pinning a range would commit. */
static size_t untouched_bytes(char *start, size_t bytes)
{
    const size_t page = (size_t)getpagesize();
    unsigned char resident[1024];
    size_t untouched = 0;

    char *at = start - (uintptr_t)start % page;
    for (size_t left = whole_pages(start, bytes) / page, pages; left > 0; left -= pages) {
        pages = pash_min(left, sizeof resident);
        if (mincore(at, pages * page, resident) != 0)
            return bytes;
        for (size_t i = 0; i < pages; i++)
            untouched += resident[i] & 1 ? 0 : page;
        at += pages * page;
    }
    return untouched;
}

/* The part of a gap that shares an aligned block of addresses with `offset`. */
static struct pash_piece block_of(const struct pash_piece *gap, const char *base, size_t offset,
                                  size_t size)
{
    const size_t before = (uintptr_t)(base + offset) % size;
    const size_t from = offset - pash_min(before, offset - gap->offset);
    const size_t to = pash_min(offset + (size - before), gap->offset + gap->size);
    return (struct pash_piece){.offset = from, .size = to - from};
}

static struct pash_piece pin(const struct pash_piece *gap, char *base, size_t offset)
{
    struct pash_piece piece = block_of(gap, base, offset, pins.first_size);

    if (whole_pages(base + piece.offset, piece.size) > pins.for_pieces)
        return *gap;
    const size_t untouched = untouched_bytes(base + piece.offset, piece.size);
    if (pins.committed + untouched > MOST_COMMITTED) {
        piece.is_provisional = true; /* the messages will touch it */
        return piece;
    }
    for (size_t size = 2 * pins.first_size; !untouched && size <= pins.last_size; size *= 2) {
        const struct pash_piece larger = block_of(gap, base, offset, size);
        if (whole_pages(base + larger.offset, larger.size) > pins.for_pieces ||
            untouched_bytes(base + larger.offset, larger.size))
            break;
        piece = larger;
    }
    if (pash_fabric_register(base + piece.offset, piece.size, PASH_ACCESS_WINDOW, NULL,
                             &piece.registration) != 0)
        return piece;
    piece.registration.pinned = whole_pages(base + piece.offset, piece.size);
    piece.committed = untouched;
    pins.for_pieces -= piece.registration.pinned;
    pins.committed += untouched;
    return piece;
}

/* How many pieces start at or before the offset. */
static size_t count_up_to(const struct pash_pieces *pieces, size_t offset)
{
    size_t low = 0;

    for (size_t high = pieces->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (pieces->sorted[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct pash_piece *pash_pieces_find(const struct pash_pieces *pieces, size_t offset)
{
    const size_t count = count_up_to(pieces, offset);
    const struct pash_piece *piece = count ? &pieces->sorted[count - 1] : NULL;
    return piece && offset - piece->offset < piece->size ? piece : NULL;
}

static void insert(struct pash_pieces *pieces, size_t index, const struct pash_piece *piece)
{
    struct pash_piece *grown = reallocarray(pieces->sorted, pieces->count + 1, sizeof *grown);
    if (!grown)
        pash_fatal_errno("allocate private memory", ENOMEM);
    memmove(&grown[index + 1], &grown[index], (pieces->count++ - index) * sizeof *grown);
    grown[index] = *piece;
    pieces->sorted = grown;
}

struct pash_piece pash_pieces_reach(struct pash_pieces *pieces, char *base, size_t size,
                                    size_t offset, const struct pash_device *device)
{
    const struct pash_piece *known = pash_pieces_find(pieces, offset);
    if (known)
        return *known;

    const size_t next = count_up_to(pieces, offset);
    const size_t from = next ? pieces->sorted[next - 1].offset + pieces->sorted[next - 1].size : 0;
    const size_t to = next < pieces->count ? pieces->sorted[next].offset : size;
    struct pash_piece piece = {.offset = from, .size = to - from};
    if (pash_fabric.pins && !device)
        piece = pin(&piece, base, offset);
    else /* on failure, messages remain */
        (void)pash_fabric_register(base + from, to - from, PASH_ACCESS_WINDOW, device,
                                   &piece.registration);
    /* The card's atomics and the CPU's must never meet on one word, so there a refusal is final. */
    piece.is_provisional &= !pash_fabric.native_atomics;
    if (piece.registration.region || pash_fabric.native_atomics || device)
        insert(pieces, next, &piece);
    return piece;
}

void pash_pieces_release(struct pash_pieces *pieces)
{
    for (size_t i = 0; i < pieces->count; i++) {
        pins.for_pieces += pieces->sorted[i].registration.pinned;
        pins.committed -= pieces->sorted[i].committed;
        pash_fabric_deregister(&pieces->sorted[i].registration);
    }
    free(pieces->sorted);
    *pieces = (struct pash_pieces){0};
}

size_t pash_pins_largest_loan(void)
{
    return pins.largest_loan;
}

int pash_pins_borrow(void *start, size_t bytes, enum pash_access access,
                     const struct pash_device *device, struct pash_registration *registration)
{
    const size_t pinned = device ? 0 : whole_pages(start, bytes);

    if (pinned > pins.for_loans)
        return pins.loans ? FI_EAGAIN : ENOMEM;
    if (pash_fabric_register(start, bytes, access, device, registration) != 0)
        return ENOMEM;
    registration->pinned = pinned;
    pins.for_loans -= pinned;
    pins.loans++;
    return 0;
}

void pash_pins_return(struct pash_registration *registration)
{
    pins.for_loans += registration->pinned;
    pins.loans -= registration->region != NULL;
    pash_fabric_deregister(registration);
}
