#include "coll/stand_ins.h"

#include "core/memory/library_memory.h"
#include "core/ops/route.h"
#include "util/error.h"
#include "util/hash.h"

enum { PROBES = 64 };

void pash_stand_ins_start(struct pash_stand_ins *stand_ins, size_t count)
{
    if (!pash_library_alloc(count * (sizeof(uint64_t) + PASH_PSYNC_BYTES), &stand_ins->table))
        pash_fatal("no memory is left to stand in for pSync arrays; raise ulimit -v or free some");
    stand_ins->keys = pash_calloc(count, sizeof *stand_ins->keys);
    stand_ins->count = count;
}

size_t pash_stand_in_find(const struct pash_stand_ins *stand_ins, struct pash_address array)
{
    const uint64_t key =
        pash_scramble(array.segment * UINT64_C(0x9e3779b97f4a7c15) + array.offset) | 1;

    for (size_t probe = 0; probe < PROBES; probe++) {
        const size_t index = (key / 2 + probe) & (stand_ins->count - 1);
        if (!stand_ins->keys[index]) {
            const struct pash_address entry = {stand_ins->table.segment,
                                               stand_ins->table.offset + index * sizeof key};
            const uint64_t old = pash_fetch_word(0, entry, PASH_AMO_COMPARE_SWAP, key, 0);
            stand_ins->keys[index] = old ? old : key;
        }
        if (stand_ins->keys[index] == key)
            return index;
    }
    return SIZE_MAX;
}
