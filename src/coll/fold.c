#include "coll/fold.h"

#include <string.h>

enum {
    /* A smaller share costs more in cache misses than it saves. */
    LEAST_SHARE_BYTES = 2048,
    /* The running result stays in the first-level cache. */
    MAPPED_TILE_BYTES = 8 * 1024,
    /* For sources that take a get: so many at once, of so many bytes. */
    FETCHED_TILE_BYTES = 128 * 1024,
    MOST_FETCHES = 16,
};

/* This member's share. It lives at the start of the workspace, before the tiles. */
struct share {
    bool host_only;
    bool is_lane;
    bool fetches;
    int members;
    int batch;   /* members a round of gets */
    size_t from; /* in the sources */
    size_t to;
    size_t dest_base; /* the offset in the sources that dest starts at */
    size_t tile;
    _Alignas(16) char tiles[]; /* the running result, then one for each member of a batch */
};

static int rank_of(const struct pash_group *group, bool host_only, int member)
{
    return host_only ? pash_group_local(group, member) : member;
}

static bool is_scan(const struct pash_collective *call)
{
    return call->kind == PASH_INSCAN || call->kind == PASH_EXSCAN;
}

static bool all_mapped(const struct pash_task *task, bool host_only, int members)
{
    for (int member = 0; member < members; member++) {
        const int rank = rank_of(task->group, host_only, member);
        if (!pash_task_view(task, rank, &task->call->source, 0) ||
            !pash_task_view(task, rank, &task->call->dest, 0))
            return false;
    }
    return true;
}

static void plan_share(struct pash_task *task, bool host_only, bool is_lane)
{
    const struct pash_collective *call = task->call;
    const struct pash_group *group = task->group;
    struct share share = {.host_only = host_only,
                          .is_lane = is_lane,
                          .members = host_only ? group->local_count : group->pes.size};
    const size_t self = (size_t)(host_only ? group->local_rank : group->rank);
    if (is_lane) {
        const struct pash_vector_lane lane = pash_lane_of(task, group->local_rank);
        share.from = lane.at;
        share.to = lane.at + lane.bytes;
    } else if (call->kind == PASH_REDUCE_SCATTER) {
        share.from = task->bytes * self;
        /* In place, the result waits in its own block until the first has been read. */
        share.dest_base = call->dest.local == call->source.local ? 0 : share.from;
        share.to = share.from + task->bytes;
    } else {
        /* In whole cache lines, which are whole elements. */
        const size_t lines = (task->bytes - 1) / PASH_CACHE_LINE + 1;
        const size_t owners = pash_min(task->bytes / LEAST_SHARE_BYTES + 1, (size_t)share.members);
        if (self >= owners)
            return;
        share.from = pash_cut(lines, owners, self) * PASH_CACHE_LINE;
        share.to = pash_min(pash_cut(lines, owners, self + 1) * PASH_CACHE_LINE, task->bytes);
    }
    share.fetches = !all_mapped(task, host_only, share.members);
    share.batch = share.fetches && share.members > MOST_FETCHES ? MOST_FETCHES : share.members;
    share.tile =
        pash_min(share.fetches ? FETCHED_TILE_BYTES : MAPPED_TILE_BYTES, share.to - share.from);
    const size_t tiles = share.fetches ? (size_t)share.batch + 1 : 2;
    memcpy(pash_workspace(task, sizeof share + tiles * share.tile), &share, sizeof share);
}

static char *staging(struct share *share, int member)
{
    return share->tiles + share->tile * (share->fetches ? (size_t)(member % share->batch) + 1 : 1);
}

static int batch_end(const struct share *share, int first)
{
    return share->members - first < share->batch ? share->members : first + share->batch;
}

static void fetch_batch(struct pash_task *task, struct share *share, int first, size_t at)
{
    for (int member = first; member < batch_end(share, first); member++) {
        const int rank = rank_of(task->group, share->host_only, member);
        if (!pash_task_view(task, rank, &task->call->source, at))
            pash_task_get(task, rank, staging(share, member), &task->call->source, at,
                          pash_min(share->tile, share->to - at));
    }
}

static const char *operand(const struct pash_task *task, struct share *share, int member, size_t at)
{
    const char *view = pash_task_view(task, rank_of(task->group, share->host_only, member),
                                      &task->call->source, at);
    return view ? view : staging(share, member);
}

/* A member's prefix goes out from its staging tile, which is free once its operand is read. */
static void scan_batch(struct pash_task *task, struct share *share, int first, size_t at)
{
    const struct pash_collective *call = task->call;
    const size_t bytes = pash_min(share->tile, share->to - at);
    char *running = share->tiles;
    for (int member = first; member < batch_end(share, first); member++) {
        const char *input = operand(task, share, member, at);
        char *output = staging(share, member);
        if (call->kind == PASH_INSCAN) {
            if (member)
                call->kernel(running, running, input, bytes);
            else
                memcpy(running, input, bytes);
            memcpy(output, running, bytes);
        } else {
            for (size_t done = 0; done < bytes; done += PASH_CACHE_LINE * 16) {
                char next[PASH_CACHE_LINE * 16];
                const size_t part = pash_min(sizeof next, bytes - done);
                if (member) {
                    call->kernel(next, running + done, input + done, part);
                    memcpy(output + done, running + done, part);
                } else {
                    memcpy(next, input + done, part);
                    memset(output + done, 0, part);
                }
                memcpy(running + done, next, part);
            }
        }
        pash_task_put(task, member, &call->dest, at, output, bytes);
    }
}

/* The one member that gets the result, or -1 if all do. */
static int recipient(const struct pash_task *task, const struct share *share)
{
    if (share->host_only)
        return share->is_lane ? task->group->rank : pash_group_local(task->group, 0);
    if (task->call->kind == PASH_REDUCE_ROOT)
        return task->call->root;
    return task->call->kind == PASH_REDUCE_SCATTER ? task->group->rank : -1;
}

static void reduce_batch(struct pash_task *task, struct share *share, int first, size_t at)
{
    const struct pash_collective *call = task->call;
    const size_t bytes = pash_min(share->tile, share->to - at);
    const size_t dest_at = at - share->dest_base;
    const int end = batch_end(share, first);
    const int only = recipient(task, share);
    const char *partial = first ? share->tiles : operand(task, share, 0, at);
    for (int member = first ? first : 1; member < end; member++) {
        /* With every other source read, the last step can write straight to a dest. */
        char *out =
            member == share->members - 1
                ? pash_task_view(task, only < 0 ? task->group->rank : only, &call->dest, dest_at)
                : NULL;
        out = out ? out : share->tiles;
        call->kernel(out, partial, operand(task, share, member, at), bytes);
        partial = out;
    }
    if (end < share->members)
        return;
    if (only >= 0)
        pash_task_put(task, only, &call->dest, dest_at, partial, bytes);
    for (int step = 1; only < 0 && step <= share->members; step++)
        pash_task_put(task, (task->group->rank + step) % share->members, &call->dest, dest_at,
                      partial, bytes);
}

static bool fold(struct pash_task *task, bool host_only, bool is_lane)
{
    struct pash_frame *frame = &task->inner;
    if (!frame->resume)
        plan_share(task, host_only, is_lane);
    struct share *share = task->workspace;
    if (!share)
        return true;
    PASH_BEGIN(frame);
    for (frame->at = share->from; frame->at < share->to; frame->at += share->tile) {
        for (frame->index = 0; frame->index < share->members; frame->index += share->batch) {
            if (share->fetches)
                fetch_batch(task, share, frame->index, frame->at);
            PASH_AWAIT(pash_transferred(task));
            (is_scan(task->call) ? scan_batch : reduce_batch)(task, share, frame->index, frame->at);
            task->events++;
            PASH_AWAIT(pash_transferred(task));
        }
    }
    pash_workspace_free(task);
    PASH_END;
}

bool pash_fold_group(struct pash_task *task)
{
    return fold(task, false, false);
}

bool pash_fold_host(struct pash_task *task)
{
    return fold(task, true, false);
}

bool pash_fold_lane(struct pash_task *task)
{
    return fold(task, true, true);
}
