#include "util/handles.h"

#include <criterion/criterion.h>

struct thing {
    struct pash_slot slot;
    int value;
};

static struct pash_handles table = PASH_HANDLES_INIT(struct thing, 2);

Test(handles, count_from_one_and_run_out)
{
    cr_expect_null(pash_handles_find(&table, 1));
    for (uintptr_t handle = 1; handle <= 2; handle++) {
        const struct thing *thing = pash_handles_take(&table);
        cr_expect_eq(pash_handle_of(&thing->slot), handle);
        cr_expect_eq(pash_handles_find(&table, handle), thing);
    }
    cr_expect_null(pash_handles_take(&table));
    cr_expect_null(pash_handles_find(&table, 0));
    cr_expect_null(pash_handles_find(&table, (uintptr_t)&table));
}

Test(handles, stay_stale_when_their_slot_is_used_again)
{
    struct thing *first = pash_handles_take(&table);
    const uintptr_t stale = pash_handle_of(&first->slot);
    first->value = 7;
    pash_handles_give_back(&table, first);
    cr_expect_null(pash_handles_next(&table, NULL));

    const struct thing *second = pash_handles_take(&table);
    cr_expect(second == first && second->value == 0);
    cr_expect_null(pash_handles_find(&table, stale));
    cr_expect_eq(pash_handles_next(&table, NULL), second);
    cr_expect_null(pash_handles_next(&table, second));
}
