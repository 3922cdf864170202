/* Team management. */
#include "api/teams.h"

#include "api/arguments.h"
#include "api/untyped.h"
#include "util/settings.h"

#include <limits.h>

enum { FAILED = -1 };

void pash_fail_team(shmem_team_t handle)
{
    if (handle == SHMEM_TEAM_INVALID)
        pash_fatal("the team is SHMEM_TEAM_INVALID; only the members of a team may use it, so test "
                   "the handle that the split gave");
    pash_fatal("team %p is invalid: it was destroyed or never created; pass a live team",
               (void *)handle);
}

/* NULL for SHMEM_TEAM_INVALID, to which most of these routines have an answer. */
static struct pash_team *optional_team(shmem_team_t handle)
{
    return handle == SHMEM_TEAM_INVALID ? NULL : pash_checked_team(handle);
}

static shmem_team_t handle_of(const struct pash_team *team)
{
    return team ? (shmem_team_t)pash_handle_of(&team->slot) : SHMEM_TEAM_INVALID;
}

PASH_ROUTINE(int, shmem_team_my_pe, (shmem_team_t team))
{
    PASH_ENTER();
    const struct pash_team *found = optional_team(team);
    return found ? found->group.rank : -1;
}

PASH_ROUTINE(int, shmem_team_n_pes, (shmem_team_t team))
{
    PASH_ENTER();
    const struct pash_team *found = optional_team(team);
    return found ? found->group.pes.size : -1;
}

static void check_config(const char *what, const shmem_team_config_t *config, long mask)
{
    if (mask & ~SHMEM_TEAM_NUM_CONTEXTS)
        pash_fatal("the mask %ld of %s has unknown bits; pass 0 or SHMEM_TEAM_NUM_CONTEXTS", mask,
                   what);
    if (mask && !config)
        pash_fatal("%s is NULL but its mask is %ld; pass a configuration, or a mask of 0", what,
                   mask);
}

PASH_ROUTINE(int, shmem_team_get_config,
             (shmem_team_t team, long config_mask, shmem_team_config_t *config))
{
    PASH_ENTER();
    const struct pash_team *found = optional_team(team);
    if (!found)
        return FAILED;
    check_config("config", config, config_mask);
    if (config_mask)
        config->num_contexts = found->num_contexts;
    return 0;
}

PASH_ROUTINE(int, shmem_team_translate_pe,
             (shmem_team_t src_team, int src_pe, shmem_team_t dest_team))
{
    PASH_ENTER();
    const struct pash_team *from = pash_team_of((uintptr_t)src_team);
    const struct pash_team *to = pash_team_of((uintptr_t)dest_team);
    if (!from || !to || src_pe < 0 || src_pe >= from->group.pes.size)
        return -1;
    return pash_pe_set_index(&to->group.pes, pash_group_pe(&from->group, src_pe));
}

/* One of the teams that a split makes. */
struct wanted {
    const char *config_name;
    const shmem_team_config_t *config;
    long mask;
    const char *handle_name;
    shmem_team_t *handle;
};

static bool is_valid(const struct pash_subset *subset, int parent_size)
{
    const int64_t last = subset->start + (int64_t)subset->stride * ((int64_t)subset->size - 1);
    return subset->size > 0 && (subset->stride != 0 || subset->size == 1) && subset->start >= 0 &&
           subset->start < parent_size && last >= 0 && last < parent_size;
}

/* A PE whose arguments are invalid still takes part, so that all fail alike. */
static int split(struct pash_team *parent, const struct pash_subset *subsets,
                 const struct wanted *wanted, size_t count)
{
    int contexts[PASH_MOST_SUBSETS];
    bool willing = true;
    for (size_t i = 0; i < count; i++) {
        pash_check_buffer(wanted[i].handle_name, wanted[i].handle, sizeof(shmem_team_t));
        *wanted[i].handle = SHMEM_TEAM_INVALID;
    }
    if (!parent)
        return FAILED;
    for (size_t i = 0; i < count; i++) {
        check_config(wanted[i].config_name, wanted[i].config, wanted[i].mask);
        contexts[i] = wanted[i].mask ? wanted[i].config->num_contexts : 0;
        willing = willing && contexts[i] >= 0 && is_valid(&subsets[i], parent->group.pes.size);
    }
    struct pash_team *teams[PASH_MOST_SUBSETS];
    if (!pash_team_split(parent, subsets, count, willing, teams))
        return FAILED;
    for (size_t i = 0; i < count; i++) {
        if (teams[i])
            teams[i]->num_contexts = contexts[i];
        *wanted[i].handle = handle_of(teams[i]);
        PASH_ANNOUNCE(allocation, PASH_TEAM, (uintptr_t)*wanted[i].handle);
    }
    return 0;
}

enum { MOST_ARGUMENTS = 3 };

/* After a split that succeeded. PEs that disagree would each have a different idea of a team. */
static void check_same(struct pash_team *parent, const char *const *names, const int *arguments,
                       size_t count)
{
    uint64_t greatest[MOST_ARGUMENTS];
    /* With the bias, they order as unsigned numbers. */
    for (size_t i = 0; i < count; i++)
        greatest[i] = (uint64_t)((int64_t)arguments[i] - INT_MIN);
    pash_team_agree(parent, greatest, count);
    for (size_t i = 0; i < count; i++)
        if ((int64_t)greatest[i] + INT_MIN != arguments[i])
            pash_fatal("the splits do not match: %s is %d here, but %d on another member; pass the "
                       "same arguments on every member of the parent team",
                       names[i], arguments[i], (int)((int64_t)greatest[i] + INT_MIN));
}

PASH_ROUTINE(int, shmem_team_split_strided,
             (shmem_team_t parent_team, int start, int stride, int size,
              const shmem_team_config_t *config, long config_mask, shmem_team_t *new_team))
{
    PASH_ENTER();
    const struct pash_subset subset = {start, stride, size};
    const struct wanted wanted = {"config", config, config_mask, "new_team", new_team};
    struct pash_team *parent = optional_team(parent_team);
    const int result = split(parent, &subset, &wanted, 1);
    if (result == 0 && pash_settings.check)
        check_same(parent, (const char *[]){"start", "stride", "size"},
                   (int[]){start, stride, size}, 3);
    return result;
}

PASH_ROUTINE(int, shmem_team_split_2d,
             (shmem_team_t parent_team, int xrange, const shmem_team_config_t *xaxis_config,
              long xaxis_mask, shmem_team_t *xaxis_team, const shmem_team_config_t *yaxis_config,
              long yaxis_mask, shmem_team_t *yaxis_team))
{
    PASH_ENTER();
    struct pash_team *parent = optional_team(parent_team);
    struct pash_subset axes[2] = {{0, 0, 0}, {0, 0, 0}};
    if (parent && xrange > 0) {
        const int size = parent->group.pes.size;
        const int width = xrange < size ? xrange : size;
        const int x = parent->group.rank % width;
        const int row = parent->group.rank - x;
        axes[0] = (struct pash_subset){row, 1, width < size - row ? width : size - row};
        axes[1] = (struct pash_subset){x, width, (size - 1 - x) / width + 1};
    }
    const struct wanted wanted[] = {
        {"xaxis_config", xaxis_config, xaxis_mask, "xaxis_team", xaxis_team},
        {"yaxis_config", yaxis_config, yaxis_mask, "yaxis_team", yaxis_team}};
    const int result = split(parent, axes, wanted, PASH_COUNT(wanted));
    if (result == 0 && pash_settings.check)
        check_same(parent, (const char *[]){"xrange"}, &xrange, 1);
    return result;
}

PASH_ROUTINE(void, shmem_team_destroy, (shmem_team_t team))
{
    PASH_ENTER();
    struct pash_team *found = optional_team(team);
    if (found && pash_team_is_predefined(found))
        pash_fatal("%s cannot be destroyed; destroy only the teams that a split made",
                   team == SHMEM_TEAM_WORLD ? "SHMEM_TEAM_WORLD" : "SHMEM_TEAM_SHARED");
    if (found)
        pash_team_destroy(found);
}

PASH_ROUTINE(void *, shmem_team_ptr, (shmem_team_t team, const void *dest, int pe))
{
    PASH_ENTER();
    const struct pash_team *found = optional_team(team);
    if (!found || pe < 0 || pe >= found->group.pes.size)
        return NULL;
    return pash_pointer_to(dest, pash_group_pe(&found->group, pe));
}

PASH_ROUTINE(int, shmem_team_create_ctx, (shmem_team_t team, long options, shmem_ctx_t *ctx))
{
    PASH_ENTER();
    const struct pash_team *found = optional_team(team);
    return pash_api_ctx_create(found ? &found->group.pes : NULL, team, options, ctx);
}
