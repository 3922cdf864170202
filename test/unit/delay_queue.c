#include "transports/delay/queue.h"
#include "util/hash.h"

#include <criterion/criterion.h>
#include <stdlib.h>

enum { OPS = 200 };

struct record {
    struct pash_op op;
    uint64_t epoch;
    size_t position; /* in the order of release */
};

/* Always the same operations, released under the given seed. */
static void run(uint64_t seed, struct record *records)
{
    static long fetched;
    struct pash_delay_queue queue = {.random_state = seed};
    struct pash_held *wave[PASH_DELAY_MOST_HELD];
    uint64_t state = 99;
    size_t released = 0;

    for (size_t i = 0; i < OPS; i++) {
        struct pash_held *held = calloc(1, sizeof *held);
        held->op = (struct pash_op){.kind = pash_random(&state) % 3,
                                    .pe = (int)(pash_random(&state) % 3),
                                    .local = pash_random(&state) % 2 ? &fetched : NULL};
        queue.epoch += pash_random(&state) % 10 == 0;
        records[i] = (struct record){held->op, queue.epoch, 0};
        pash_delay_queue_add(&queue, held);
    }
    for (size_t count = 0; (count = pash_delay_queue_choose(&queue, wave));)
        for (size_t i = 0; i < count; i++) {
            records[wave[i]->number].position = released++;
            pash_delay_queue_remove(&queue, wave[i]);
            free(wave[i]);
        }
    cr_assert_eq(released, OPS);
}

Test(delay_queue, reorders_all_that_it_may_and_nothing_else)
{
    struct record records[OPS];
    size_t passed_within_epoch = 0;
    size_t passed_fence_to_other_pe = 0;
    run(1, records);
    for (const struct record *later = records; later < records + OPS; later++)
        for (const struct record *earlier = records; earlier < later; earlier++) {
            if (later->position > earlier->position || later->op.kind == PASH_OP_GET ||
                earlier->op.kind == PASH_OP_GET)
                continue;
            if (later->op.pe != earlier->op.pe) {
                passed_fence_to_other_pe += later->epoch != earlier->epoch;
                continue;
            }
            cr_assert_eq(later->epoch, earlier->epoch);
            cr_assert_not(later->op.kind == PASH_OP_ATOMIC && later->op.local &&
                          earlier->op.kind == PASH_OP_ATOMIC);
            passed_within_epoch++;
        }
    cr_expect(passed_within_epoch > 0 && passed_fence_to_other_pe > 0);
}

Test(delay_queue, repeats_its_choices_for_a_seed)
{
    struct record first[OPS];
    struct record again[OPS];
    struct record other[OPS];
    size_t differences = 0;
    run(7, first);
    run(7, again);
    run(8, other);
    for (size_t i = 0; i < OPS; i++) {
        cr_assert_eq(first[i].position, again[i].position);
        differences += first[i].position != other[i].position;
    }
    cr_expect_gt(differences, OPS / 2);
}
