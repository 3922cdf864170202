/* The call stacks that one thread was seen to have at one site. Only some calls are unwound. */
#ifndef PASH_DIAG_PROFILE_STACKS_H
#define PASH_DIAG_PROFILE_STACKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PASH_STACK_DEPTH = 16 };
enum pash_measure { PASH_CALLS, PASH_BYTES, PASH_BUSY, PASH_WAITED, PASH_MEASURES };

struct pash_stack {
    struct pash_stack *next;
    const void *returns[PASH_STACK_DEPTH]; /* the site first; NULL after the last */
    uint64_t certain[PASH_MEASURES];       /* of the calls that stand only for themselves */
    double sampled[PASH_MEASURES]; /* of the others, each times the calls that it stands for */
};

struct pash_stacks {
    struct pash_stack *first;
    uint64_t next_sample; /* the number of the call */
    uint64_t covered;     /* calls that an unwound one stands for */
    uint64_t unwound;
};

/* These unwind the call in progress. A sample stands for all that are not yet covered of the
 * site's `calls`. */
void pash_stacks_add_certain(struct pash_stacks *stacks, const void *site,
                             const uint64_t call[PASH_MEASURES]);
void pash_stacks_add_sample(struct pash_stacks *stacks, const void *site,
                            const uint64_t call[PASH_MEASURES], uint64_t calls);

size_t pash_stacks_count(const struct pash_stacks *stacks);
/* Divides the site's total of a measure: a share for each stack, in the list's order. */
void pash_stacks_divide(const struct pash_stacks *stacks, enum pash_measure measure, uint64_t total,
                        uint64_t *shares);

#endif
