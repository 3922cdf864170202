/* One PE's side of the symmetric heap. Address space is reserved at start-up and opened in doubling
 * chunks; the API layer makes the PEs agree on each step. */
#ifndef PASH_CORE_HEAP_H
#define PASH_CORE_HEAP_H

#include "util/extents.h"

/* The heap's base is a multiple of this, so it is the largest alignment of a block. */
#define PASH_HEAP_ALIGNMENT ((size_t)1 << 30)

/* Sizes the memory file and maps this PE's heap at `offset` in it. Returns how far it may grow. */
size_t pash_heap_reserve(size_t offset);
/* Takes the least of all PEs' limits. Returns how much of each neighbour's heap to open at first.
 */
size_t pash_heap_start(size_t limit);

/* Only the thread in an allocation routine changes the blocks. Other threads look at them only
 * under SHMEM_CHECK, so the lock is real only then. */
struct pash_extents *pash_heap_lock(void);
void pash_heap_unlock(void);

/* Whether every PE has opened the heap up to `end`, and found that its host can hold that. */
bool pash_heap_reaches(size_t end);
/* Opens this PE's side up to `end`, if the host can hold that. If every PE could, each then calls
 * pash_heap_grown. */
bool pash_heap_grow(size_t end);
void pash_heap_grown(size_t end);

/* Readies a new block's pages, and clears it if asked. */
void pash_heap_prepare(size_t offset, size_t size, bool zeroed);
/* Whether that may touch the block, so that no other PE must yet. */
bool pash_heap_prepare_touches(size_t size, bool zeroed);

/* Forgets every block, at the last finalize. */
void pash_heap_clear(void);
/* At the next init. */
void pash_heap_reopen(void);

#endif
