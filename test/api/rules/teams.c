/* Making and querying teams. test/coll has the random splits. */
#include "../cases.h"

/* The team must hold the world's PEs start, start + stride, ... and work. */
static void check_team(shmem_team_t team, int start, int stride, int size)
{
    int *members = TAKE(int, npes), *mine = TAKE(int, 1), rank = -1;

    for (int i = 0; i < size; i++)
        if (start + i * stride == me)
            rank = i;
    CHECK_EQ(team == SHMEM_TEAM_INVALID, rank < 0);
    CHECK_EQ(shmem_team_my_pe(team), rank);
    CHECK_EQ(shmem_team_n_pes(team), rank < 0 ? -1 : size);
    CHECK_EQ(shmem_team_translate_pe(SHMEM_TEAM_WORLD, me, team), rank);
    if (rank < 0)
        return;
    *mine = me;
    CHECK_EQ(shmem_int_fcollect(team, members, mine, 1), 0);
    for (int i = 0; i < size; i++) {
        CHECK_EQ(members[i], start + i * stride);
        CHECK_EQ(shmem_team_translate_pe(team, i, SHMEM_TEAM_WORLD), members[i]);
        CHECK_EQ(shmem_team_translate_pe(team, i, reversed_team), reversed(members[i]));
    }
    CHECK_EQ(shmem_team_translate_pe(team, size, SHMEM_TEAM_WORLD), -1);
    CHECK_EQ(shmem_team_translate_pe(team, -1, SHMEM_TEAM_WORLD), -1);
    CHECK_EQ(shmem_sync(team), 0);
}

static shmem_team_t split(shmem_team_t parent, int start, int stride, int size)
{
    shmem_team_t team;

    CHECK_EQ(shmem_team_split_strided(parent, start, stride, size, NULL, 0, &team), 0);
    return team;
}

static void check_refused(shmem_team_t parent, int start, int stride, int size)
{
    shmem_team_t team = SHMEM_TEAM_WORLD;

    CHECK_THAT(shmem_team_split_strided(parent, start, stride, size, NULL, 0, &team) != 0,
               "the triplet %d, %d, %d was accepted", start, stride, size);
    CHECK(team == SHMEM_TEAM_INVALID);
}

CASE_ONCE(every_triplet_counts_in_its_parent)
{
    check_team(SHMEM_TEAM_WORLD, 0, 1, npes);
    for (int start = 0; start < npes; start++) {
        for (int stride = -2; stride <= 3; stride++) {
            for (int size = 1; size <= (stride ? npes : 1); size++) {
                int end = start + (size - 1) * stride;

                if (end < 0 || end > last) {
                    check_refused(reversed_team, start, stride, size);
                    break;
                }
                shmem_team_t team = split(reversed_team, start, stride, size);
                check_team(team, reversed(start), -stride, size);
                shmem_team_destroy(team);
            }
        }
    }
}

CASE_ONCE(a_bad_split_fails_on_every_pe)
{
    shmem_team_t row = SHMEM_TEAM_WORLD, column = SHMEM_TEAM_WORLD;

    check_refused(SHMEM_TEAM_WORLD, -1, 1, 1);
    check_refused(SHMEM_TEAM_WORLD, npes, 1, 1);
    check_refused(SHMEM_TEAM_WORLD, 0, 1, 0);
    check_refused(SHMEM_TEAM_WORLD, 0, 1, -1);
    check_refused(SHMEM_TEAM_WORLD, 0, 1, npes + 1);
    check_refused(SHMEM_TEAM_WORLD, 0, 0, 2);
    check_refused(SHMEM_TEAM_WORLD, 0, INT32_MIN, 3); /* the last PE wraps around to 0 */
    check_refused(SHMEM_TEAM_INVALID, 0, 1, 1);
    CHECK(shmem_team_split_2d(SHMEM_TEAM_INVALID, 1, NULL, 0, &row, NULL, 0, &column) != 0);
    CHECK(row == SHMEM_TEAM_INVALID && column == SHMEM_TEAM_INVALID);
    row = column = SHMEM_TEAM_WORLD;
    CHECK(shmem_team_split_2d(SHMEM_TEAM_WORLD, 0, NULL, 0, &row, NULL, 0, &column) != 0);
    CHECK(row == SHMEM_TEAM_INVALID && column == SHMEM_TEAM_INVALID);
    check_team(SHMEM_TEAM_WORLD, 0, 1, npes);
}

CASE(split_2d_clamps_and_allows_a_short_last_row)
{
    for (int width = 1; width <= npes; width++) {
        int xrange = width == npes ? INT32_MAX : width;
        int x = me % width, row_start = me - x;
        shmem_team_t row, column;

        CHECK_EQ(shmem_team_split_2d(SHMEM_TEAM_WORLD, xrange, NULL, 0, &row, NULL, 0, &column), 0);
        check_team(row, row_start, 1, npes - row_start < width ? npes - row_start : width);
        check_team(column, x, width, (last - x) / width + 1);
        shmem_team_destroy(row);
        shmem_team_destroy(column);
    }
}

CASE_ONCE(teams_nest_and_outlive_their_parents)
{
    shmem_team_t team = split(SHMEM_TEAM_WORLD, 0, 1, npes);

    for (int depth = 1; depth <= 40; depth++) {
        shmem_team_t child = split(team, last, -1, npes);

        shmem_team_destroy(team);
        team = child;
        check_team(team, depth % 2 ? last : 0, depth % 2 ? -1 : 1, npes);
    }
    shmem_team_destroy(team);
}

CASE_ONCE(a_team_keeps_its_configuration)
{
    const shmem_team_config_t two = {.num_contexts = 2}, three = {.num_contexts = 3};
    shmem_team_config_t found = {.num_contexts = -1};
    shmem_team_t row, column;

    CHECK_EQ(shmem_team_split_2d(SHMEM_TEAM_WORLD, 2, &two, SHMEM_TEAM_NUM_CONTEXTS, &row, &three,
                                 0, &column),
             0);
    CHECK(shmem_team_get_config(row, 0, &found) == 0 && found.num_contexts == -1);
    CHECK_EQ(shmem_team_get_config(row, 0, NULL), 0);
    CHECK_EQ(shmem_team_get_config(row, SHMEM_TEAM_NUM_CONTEXTS, &found), 0);
    CHECK_EQ(found.num_contexts, 2);
    CHECK_EQ(shmem_team_get_config(column, SHMEM_TEAM_NUM_CONTEXTS, &found), 0);
    CHECK_EQ(found.num_contexts, 0);
    shmem_team_destroy(row);
    shmem_team_destroy(column);
}

CASE_ONCE(the_invalid_team_gets_the_standard_answers)
{
    shmem_team_config_t config;

    CHECK(shmem_team_my_pe(SHMEM_TEAM_INVALID) == -1 && shmem_team_n_pes(SHMEM_TEAM_INVALID) == -1);
    CHECK_EQ(shmem_team_translate_pe(SHMEM_TEAM_INVALID, 0, SHMEM_TEAM_WORLD), -1);
    CHECK_EQ(shmem_team_translate_pe(SHMEM_TEAM_WORLD, 0, SHMEM_TEAM_INVALID), -1);
    CHECK(shmem_team_get_config(SHMEM_TEAM_INVALID, SHMEM_TEAM_NUM_CONTEXTS, &config) != 0);
    shmem_team_destroy(SHMEM_TEAM_INVALID);
}

/* The even PEs have more teams than the odd ones when all make another together. */
CASE_ONCE(pes_with_different_histories_agree_on_a_new_team)
{
    int evens = (npes + 1) / 2;
    shmem_team_t even = split(SHMEM_TEAM_WORLD, 0, 2, evens), extra[3] = {SHMEM_TEAM_INVALID};

    for (size_t i = 0; i < COUNT_OF(extra); i++)
        extra[i] = me % 2 ? SHMEM_TEAM_INVALID : split(even, 0, 1, evens);
    shmem_team_destroy(extra[1]);
    shmem_team_t all = split(SHMEM_TEAM_WORLD, 0, 1, npes);
    check_team(all, 0, 1, npes);
    check_team(extra[2], 0, 2, evens);
    shmem_team_destroy(all);
    shmem_team_destroy(extra[0]);
    shmem_team_destroy(extra[2]);
    shmem_team_destroy(even);
}

CASE_ONCE(a_thousand_teams_live_at_once)
{
    static shmem_team_t teams[1000];

    for (size_t i = 0; i < COUNT_OF(teams); i++)
        teams[i] = split(SHMEM_TEAM_WORLD, 0, 1, npes);
    for (size_t i = 0; i < COUNT_OF(teams); i += 111)
        check_team(teams[i], 0, 1, npes);
    for (size_t i = 0; i < COUNT_OF(teams); i++)
        shmem_team_destroy(teams[i]);
}
