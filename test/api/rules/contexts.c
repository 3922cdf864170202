/* Contexts and sessions. */
#include "../cases.h"

static void check_context(shmem_ctx_t ctx, shmem_team_t team)
{
    int rank = shmem_team_my_pe(team), size = shmem_team_n_pes(team);
    int *word = TAKE(int, 1);
    shmem_team_t found;

    CHECK_EQ(shmem_ctx_get_team(ctx, &found), 0);
    CHECK(found == team);
    shmem_ctx_int_p(ctx, word, me + 1, (rank + 1) % size);
    shmem_ctx_quiet(ctx);
    CHECK_EQ(shmem_team_sync(team), 0);
    CHECK_EQ(*word, 1 + shmem_team_translate_pe(team, (rank + size - 1) % size, SHMEM_TEAM_WORLD));
}

CASE(every_set_of_options_gives_a_context)
{
    const shmem_team_t teams[] = {SHMEM_TEAM_WORLD, SHMEM_TEAM_SHARED, reversed_team};

    check_context(SHMEM_CTX_DEFAULT, SHMEM_TEAM_WORLD);
    for (int set = 0; set < 8; set++) {
        long options = (set & 1 ? SHMEM_CTX_SERIALIZED : 0) | (set & 2 ? SHMEM_CTX_PRIVATE : 0) |
                       (set & 4 ? SHMEM_CTX_NOSTORE : 0);
        shmem_team_t team = teams[set % 3];
        shmem_ctx_t plain, of_team;

        CHECK_EQ(shmem_ctx_create(options, &plain), 0);
        CHECK_EQ(shmem_team_create_ctx(team, options, &of_team), 0);
        CHECK(plain != of_team && plain != SHMEM_CTX_DEFAULT && plain != SHMEM_CTX_INVALID);
        check_context(plain, SHMEM_TEAM_WORLD);
        check_context(of_team, team);
        shmem_ctx_destroy(plain);
        shmem_ctx_destroy(of_team);
    }
}

/* One PE alone, since creating a context is not collective. */
CASE(many_contexts_work_at_once)
{
    shmem_ctx_t contexts[300];
    long *total = TAKE(long, 1);

    for (size_t i = 0; me == 0 && i < COUNT_OF(contexts); i++) {
        CHECK_EQ(shmem_ctx_create(0, &contexts[i]), 0);
        shmem_ctx_long_atomic_inc(contexts[i], total, last);
    }
    for (size_t i = 0; me == 0 && i < COUNT_OF(contexts); i++)
        shmem_ctx_destroy(contexts[i]);
    shmem_sync_all();
    CHECK_EQ(*total, me == last ? COUNT_OF(contexts) : 0);
}

CASE_ONCE(the_invalid_context_is_ignored_where_the_standard_says)
{
    shmem_team_t team = SHMEM_TEAM_WORLD;
    shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;

    shmem_ctx_fence(SHMEM_CTX_INVALID);
    shmem_ctx_quiet(SHMEM_CTX_INVALID);
    shmem_ctx_destroy(SHMEM_CTX_INVALID);
    shmem_ctx_session_start(SHMEM_CTX_INVALID, SHMEM_CTX_SESSION_BATCH, NULL, 0);
    shmem_ctx_session_stop(SHMEM_CTX_INVALID);
    CHECK(shmem_ctx_get_team(SHMEM_CTX_INVALID, &team) != 0 && team == SHMEM_TEAM_INVALID);
    CHECK(shmem_team_create_ctx(SHMEM_TEAM_INVALID, 0, &ctx) != 0 && ctx == SHMEM_CTX_INVALID);
}

CASE(destroying_a_team_destroys_its_contexts)
{
    const shmem_team_config_t config = {.num_contexts = 1};
    long *word = TAKE(long, 1);
    shmem_team_t team;
    shmem_ctx_t ctx;

    CHECK_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, &config,
                                      SHMEM_TEAM_NUM_CONTEXTS, &team),
             0);
    CHECK_EQ(shmem_team_create_ctx(team, 0, &ctx), 0);
    shmem_ctx_long_p(ctx, word, 1, right);
    shmem_team_destroy(team); /* which quiets the context */
    shmem_sync_all();
    CHECK_EQ(*word, 1);
}

CASE(a_session_changes_no_rule)
{
    enum { COUNT = 3000 };
    const shmem_ctx_session_config_t config = {.total_ops = 10};
    long *counts = TAKE(long, COUNT), *flag = TAKE(long, 1);
    int pe = reversed(right);

    shmem_ctx_session_stop(reversed_ctx);
    shmem_ctx_session_start(reversed_ctx, 0, NULL, 0);
    shmem_ctx_session_start(reversed_ctx, SHMEM_CTX_SESSION_BATCH, &config,
                            SHMEM_CTX_SESSION_TOTAL_OPS);
    for (int i = 0; i < COUNT; i++)
        shmem_atomic_add(reversed_ctx, &counts[i], i, pe);
    shmem_ctx_fence(reversed_ctx);
    shmem_atomic_set(reversed_ctx, flag, 1, pe);
    shmem_wait_until(flag, SHMEM_CMP_GE, 1);
    for (int i = 0; i < COUNT; i++)
        CHECK_EQ(counts[i], i);
    shmem_ctx_fence(reversed_ctx);
    CHECK_EQ(shmem_atomic_fetch_inc(reversed_ctx, flag, pe), 1);
    shmem_ctx_fence(reversed_ctx);
    shmem_atomic_set(reversed_ctx, flag, 5, pe);
    shmem_ctx_session_stop(reversed_ctx);
    shmem_wait_until(flag, SHMEM_CMP_EQ, 5);
    shmem_ctx_quiet(reversed_ctx);
}
