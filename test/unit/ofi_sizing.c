#include "transports/ofi/sizing.h"
#include "util/settings.h"

#include <criterion/criterion.h>

static const struct pash_ofi_card_limits soft_roce = {32767, 1 << 20, 1 << 20};
static const struct pash_ofi_card_limits unshared = {4000, 64, 0};

static struct pash_ofi_sizes sizes_for(size_t npes, size_t limit, struct pash_ofi_card_limits card)
{
    pash_settings.ofi_batch_memory.value = 8 * PASH_MIB;
    return pash_ofi_sizes_for(&(struct pash_ofi_sizing_facts){npes, limit, limit, .card = card});
}

Test(ofi_sizing, the_queues_fit_the_card_at_any_size_of_job)
{
    for (size_t npes = 2; npes < 1 << 22; npes += npes / 2) {
        struct pash_ofi_sizes sizes = sizes_for(npes, SIZE_MAX, soft_roce);
        cr_assert(sizes.rxm_shares_receives && !sizes.is_reduced);
        cr_assert_leq(sizes.rxm_sends * sizes.rxm_universe + sizes.rxm_receives, 32767);
        cr_assert_eq(sizes.rxm_universe, pash_min(npes, 251));
        sizes = sizes_for(npes, SIZE_MAX, unshared);
        cr_assert(!sizes.rxm_shares_receives && sizes.rxm_sends == 64);
        cr_assert_leq((sizes.rxm_sends + sizes.rxm_receives) * sizes.rxm_universe, 4000);
    }
}

Test(ofi_sizing, an_ordinary_limit_leaves_room_at_any_size_of_job)
{
    for (size_t npes = 2; npes < 1 << 22; npes += npes / 2) {
        const struct pash_ofi_sizes sizes = sizes_for(npes, 8 * PASH_MIB, soft_roce);
        cr_assert(sizes.is_reduced);
        cr_assert_lt(sizes.rxm_needs + sizes.batch_memory, sizes.pin_room);
        cr_assert_lt(sizes.pin_room, 8 * PASH_MIB);
    }
}

Test(ofi_sizing, hosts_with_different_limits_agree_on_messages)
{
    const struct pash_ofi_sizes limited = sizes_for(4, 8 * PASH_MIB, soft_roce);
    const struct pash_ofi_sizes other = pash_ofi_sizes_for(
        &(struct pash_ofi_sizing_facts){4, SIZE_MAX, 8 * PASH_MIB, .card = unshared});

    cr_assert_eq(other.rxm_buffer, limited.rxm_buffer);
    cr_assert_eq(other.batch_memory, limited.batch_memory);
    cr_assert_eq(other.pin_room, SIZE_MAX);
}

Test(ofi_sizing, the_users_values_stand)
{
    struct pash_ofi_sizing_facts facts = {1000, 8 * PASH_MIB, 8 * PASH_MIB, .card = soft_roce};

    cr_assert_eq(setenv("SHMEM_OFI_BATCH_MEMORY", "2m", 1), 0);
    cr_assert_eq(setenv("FI_OFI_RXM_MSG_TX_SIZE", "1000", 1), 0);
    cr_assert_eq(setenv("FI_OFI_RXM_BUFFER_SIZE", "300", 1), 0);
    pash_settings_load();
    pash_ofi_sizing_read_settings(&facts);
    struct pash_ofi_sizes sizes = pash_ofi_sizes_for(&facts);
    cr_assert(sizes.batch_memory == 2 * PASH_MIB && sizes.rxm_buffer == 300);
    pash_ofi_sizes_export(&sizes);
    cr_assert_str_eq(getenv("FI_UNIVERSE_SIZE"), "3");
    pash_ofi_sizes_unexport(&sizes);
    cr_assert_null(getenv("FI_UNIVERSE_SIZE"));
    cr_assert_str_eq(getenv("FI_OFI_RXM_MSG_TX_SIZE"), "1000");
}
