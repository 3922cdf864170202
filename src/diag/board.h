/* What the PEs' diagnostics read and write of each other. It is at the same address on all. */
#ifndef PASH_DIAG_BOARD_H
#define PASH_DIAG_BOARD_H

#include "core/job/job.h"
#include "core/memory/segment.h"
#include "diag/survey.h"

/* A collective call, for the report of a mismatch. */
struct pash_call_card {
    char text[320];
    struct pash_place place;
};

struct pash_board {
    _Atomic uint64_t question;
    _Atomic uint64_t answer;
    struct pash_status status;

    struct pash_call_card call;
    _Atomic uint64_t leaks_told; /* on PE 0: the last finalize at which a PE listed its own */

    /* Both count the last finalizes. */
    _Atomic uint64_t profile_offered;
    _Atomic uint64_t profile_taken;
    struct pash_address profile;
};

extern PASH_HIDDEN struct pash_address pash_board;

#define PASH_BOARD_FIELD(field) pash_address_add(pash_board, offsetof(struct pash_board, field))

static inline struct pash_board *pash_own_board(void)
{
    return pash_view(pash_board, pash_job.pe);
}

/* Room in the library's shared memory, or the end of the job. */
struct pash_address pash_board_reserve(size_t bytes);

/* Gets from a PE, and waits. */
void pash_board_read(int pe, void *dest, struct pash_address source, size_t bytes);

/* Waits until a PE's word is at least `least`, and returns it. */
uint64_t pash_board_await(int pe, struct pash_address word, uint64_t least);

#endif
