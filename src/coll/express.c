#include "coll/express.h"

void pash_express_wait(const struct pash_group *group)
{
    for (int index = 0; index < group->local_count - 1; index++) {
        const struct pash_cell cell = pash_host_cell(group, index);
        struct pash_waiter waiter =
            PASH_WAITER(pash_express_writer(group, index), group->own_area + cell.offset);
        while (!pash_cell_is_filled(group, cell))
            pash_wait_step(&waiter);
        pash_wait_end(&waiter);
    }
}
