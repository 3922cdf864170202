/* PE 0 runs out of room for teams before the others. The split then fails everywhere, nothing is
 * spoilt, and destroying a team makes room again. */
#include "check.h"

enum { MOST = 1 << 17, HEAD_START = 100 };

static shmem_team_t teams[MOST];

static int split(int size, shmem_team_t *team)
{
    return shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, size, NULL, 0, team);
}

int main(void)
{
    static int made[2];
    shmem_init();
    const int npes = shmem_n_pes();
    int count = 0;
    while (split(count < HEAD_START ? npes - 1 : npes, &teams[count]) == 0)
        CHECK(++count < MOST);
    CHECK(count > 1000 && teams[count] == SHMEM_TEAM_INVALID);

    shmem_team_t row;
    shmem_team_t column;
    CHECK(shmem_team_split_2d(SHMEM_TEAM_WORLD, npes, NULL, 0, &row, NULL, 0, &column) != 0);
    CHECK(row == SHMEM_TEAM_INVALID && column == SHMEM_TEAM_INVALID);

    shmem_team_destroy(teams[count - 1]);
    CHECK_EQ(split(npes, &teams[count - 1]), 0);
    made[0] = count;
    made[1] = -count;
    CHECK_EQ(shmem_int_max_reduce(teams[count - 1], made, made, 2), 0);
    CHECK(made[0] == count && made[1] == -count);
    while (count)
        shmem_team_destroy(teams[--count]);
    shmem_finalize();
    return 0;
}
