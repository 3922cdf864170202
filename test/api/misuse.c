/* misuse NAME: the last PE makes that mistake while the others wait for it.
 * misuse: lists the mistakes, each with the routine and the words that its message must have. */
#include "check.h"

static long words[8], psync[SHMEM_SYNC_SIZE], work[SHMEM_REDUCE_MIN_WRKDATA_SIZE], *block;
static const long constant = 1;
static uint64_t signal_word;
static shmem_team_t alone, destroyed_team, new_team;
static shmem_ctx_t alone_ctx, destroyed_ctx;

static long *filled_with(long value)
{
    for (int pe = 0; pe < shmem_n_pes(); pe++)
        shmem_long_p(words, value, pe);
    shmem_quiet();
    return words;
}

#define WORLD SHMEM_TEAM_WORLD
#define WILD_TEAM ((shmem_team_t)0x7654321)
#define WILD_CTX ((shmem_ctx_t)0x7654321)
#define HUGE_COUNT ((size_t)1 << 61) /* of longs, is 0 bytes */

/* Rows X(name, routine, extended regular expression, arguments). */
/* clang-format off */
#define MISTAKES(X) \
    X(pe_too_high, shmem_long_p, "\\b77\\b", (words, 1, 77)) \
    X(pe_negative, shmem_long_g, " -1\\b", (block, -1)) \
    X(pe_one_past, shmem_putmem, "\\b2\\b", (block, words, 8, 2)) \
    X(pe_of_atomic, shmem_long_atomic_fetch_add, "\\b77\\b", (block, 1, 77)) \
    X(pe_of_strided, shmem_long_iget, "\\b77\\b", (stack, words, 1, 1, 1, 77)) \
    X(pe_of_signal, shmem_signal_add, "\\b77\\b", (&signal_word, 1, 77)) \
    X(pe_of_quiet, shmem_pe_quiet, "\\b77\\b", ((int[]){0, 77}, 2)) \
    X(pe_outside_team, shmem_ctx_long_p, "\\b1\\b", (alone_ctx, words, 1, 1)) \
    X(put_to_stack, shmem_long_p, "not symmetric", (stack, 1, 0)) \
    X(put_to_null, shmem_long_put, "not symmetric", (NULL, words, 1, 0)) \
    X(put_to_const, shmem_long_p, "read-only|const", ((long *)&constant, 2, 0)) \
    X(get_from_malloc, shmem_getmem, "not symmetric", (stack, private, 8, 0)) \
    X(get_from_library, shmem_getmem_nbi, "not symmetric", (stack, stderr, 8, 0)) \
    X(atomic_on_stack, shmem_long_atomic_inc, "not symmetric", (stack, 0)) \
    X(signal_on_stack, shmem_putmem_signal, "not symmetric", (words, words, 8, (uint64_t *)stack, 1, SHMEM_SIGNAL_SET, 0)) \
    X(lock_on_stack, shmem_set_lock, "not symmetric", (stack)) \
    X(dirty_lock, shmem_set_lock, "did not start as 0", (filled_with(42))) \
    X(dirty_lock_tested, shmem_test_lock, "did not start as 0", (filled_with(42))) \
    X(wait_on_stack, shmem_long_wait_until, "not symmetric", (stack, SHMEM_CMP_NE, 0)) \
    X(reduce_to_stack, shmem_long_sum_reduce, "not symmetric", (WORLD, stack, words, 1)) \
    X(psync_on_stack, shmem_barrier, "not symmetric", (0, 0, 2, stack)) \
    X(past_the_heap, shmem_long_put, "\\b8796093022208\\b", (block, words, (size_t)1 << 40, 0)) \
    X(past_static_data, shmem_getmem, "\\b1073741824\\b", (stack, words, 1 << 30, 0)) \
    X(stride_past_the_heap, shmem_long_iput, "symmetric", (block, words, (ptrdiff_t)1 << 40, 1, 2, 0)) \
    X(null_source, shmem_putmem, "NULL", (block, NULL, 8, 0)) \
    X(count_overflows, shmem_long_put, "\\b2305843009213693952\\b", (block, words, HUGE_COUNT, 0)) \
    X(count_overflows_to_8, shmem_long_get_nbi, "\\b2305843009213693953\\b", (stack, block, HUGE_COUNT + 1, 0)) \
    X(count_is_minus_1, shmem_putmem, "\\b18446744073709551615\\b", (block, words, SIZE_MAX, 0)) \
    X(stride_overflows, shmem_long_iput, "\\b2305843009213693952\\b", (block, words, HUGE_COUNT, 1, 2, 0)) \
    X(blocks_overflow, shmem_long_ibget, "\\b2305843009213693953\\b", (stack, block, 1, 1, 1, HUGE_COUNT + 1, 0)) \
    X(reduction_overflows, shmem_long_sum_reduce, "\\b2305843009213693952\\b", (WORLD, words, block, HUGE_COUNT)) \
    X(alltoall_overflows, shmem_alltoallmem, "\\b9223372036854775808\\b", (WORLD, words, block, (size_t)1 << 63)) \
    X(negative_nreduce, shmem_long_sum_to_all, " -5\\b", (words, block, -5, 0, 0, 2, work, psync)) \
    X(stride_below_block, shmem_long_ibput, "\\b2\\b", (block, words, 2, 3, 3, 2, 0)) \
    X(misaligned_atomic, shmem_long_atomic_add, "align", ((long *)((char *)block + 4), 1, 0)) \
    X(bad_comparison, shmem_long_wait_until, "\\b99\\b", (words, 99, 0)) \
    X(bad_comparison_of_set, shmem_long_test_any, "\\b99\\b", (words, 2, NULL, 99, 0)) \
    X(bad_comparison_of_signal, shmem_signal_wait_until, "\\b99\\b", (&signal_word, 99, 0)) \
    X(bad_signal_operator, shmem_long_put_signal, "\\b99\\b", (words, block, 1, &signal_word, 1, 99, 0)) \
    X(bad_root, shmem_long_broadcast, "\\b77\\b", (WORLD, words, block, 1, 77)) \
    X(root_outside_team, shmem_broadcastmem, "\\b1\\b", (alone, words, block, 1, 1)) \
    X(bad_root_of_set, shmem_broadcast64, " -1\\b", (words, block, 1, -1, 0, 0, 2, psync)) \
    X(set_too_large, shmem_barrier, "\\b77\\b", (0, 0, 77, psync)) \
    X(caller_outside_set, shmem_barrier, "active set", (0, 0, 1, psync)) \
    X(invalid_context, shmem_ctx_long_p, "SHMEM_CTX_INVALID", (SHMEM_CTX_INVALID, words, 1, 0)) \
    X(wild_context, shmem_ctx_long_atomic_inc, "context", (WILD_CTX, words, 0)) \
    X(destroyed_context, shmem_ctx_quiet, "context", (destroyed_ctx)) \
    X(destroy_default_context, shmem_ctx_destroy, "SHMEM_CTX_DEFAULT|default", (SHMEM_CTX_DEFAULT)) \
    X(wild_team, shmem_team_sync, "team", (WILD_TEAM)) \
    X(destroyed_team, shmem_team_split_strided, "team", (destroyed_team, 0, 1, 1, NULL, 0, &new_team)) \
    X(destroy_world, shmem_team_destroy, "SHMEM_TEAM_WORLD|predefined", (WORLD)) \
    X(clear_free_lock, shmem_clear_lock, "not hold", (words)) \
    X(bad_thread_level, shmem_init_thread, "\\b99\\b", (99, &(int){0})) \
    X(free_of_stack, shmem_free, "0x", (stack)) \
    X(realloc_of_static, shmem_realloc, "0x", (words, 8)) \
    X(bad_alignment, shmem_align, "\\b24\\b", (24, 8))

/* Every PE makes these, once before shmem_init and once after shmem_finalize. */
#define UNTIMELY_CALLS(X) \
    X(shmem_long_p, (words, 1, 0)) \
    X(shmem_long_atomic_fetch_inc, (words, 0)) \
    X(shmem_long_wait_until, (words, SHMEM_CMP_NE, 0)) \
    X(shmem_quiet, ()) \
    X(shmem_malloc, (8)) \
    X(shmem_barrier_all, ()) \
    X(shmem_long_sum_reduce, (WORLD, words, words, 1))
/* clang-format on */

#define LIST(name, routine, words, arguments) printf("%s %s %s\n", #name, #routine, words);
#define LIST_UNTIMELY(routine, arguments)               \
    puts("early_" #routine " " #routine " shmem_init"); \
    puts("late_" #routine " " #routine " shmem_(init|finalize)");

static void call_if_chosen(const char *chosen, const char *prefix)
{
    if (strncmp(chosen, prefix, strlen(prefix)) != 0)
        return;
#define CALL(routine, arguments)                        \
    if (strcmp(chosen + strlen(prefix), #routine) == 0) \
        (void)routine arguments;
    UNTIMELY_CALLS(CALL)
}

static void make_mistake(const char *chosen)
{
    long stack[SHMEM_SYNC_SIZE] = {0}, *private = calloc(1, sizeof *private);

#define MAKE(name, routine, words, arguments) \
    if (strcmp(chosen, #name) == 0)           \
        (void)routine arguments;
    MISTAKES(MAKE)
    free(private);
}

int main(int argc, char **argv)
{
    if (argc == 1) {
        MISTAKES(LIST)
        UNTIMELY_CALLS(LIST_UNTIMELY)
        return 0;
    }
    call_if_chosen(argv[1], "early_");
    shmem_init();
    int last = shmem_n_pes() - 1;
    block = shmem_calloc(8, sizeof *block);
    CHECK_EQ(shmem_team_split_strided(WORLD, last, 1, 1, NULL, 0, &alone), 0);
    CHECK_EQ(shmem_team_split_strided(WORLD, last, 1, 1, NULL, 0, &destroyed_team), 0);
    shmem_team_destroy(destroyed_team);
    if (shmem_my_pe() == last) {
        CHECK_EQ(shmem_team_create_ctx(alone, 0, &alone_ctx), 0);
        CHECK_EQ(shmem_ctx_create(0, &destroyed_ctx), 0);
        shmem_ctx_destroy(destroyed_ctx);
        make_mistake(argv[1]);
    }
    shmem_finalize();
    call_if_chosen(argv[1], "late_");
    return 0;
}
