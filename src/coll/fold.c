#include "coll/fold.h"

#include "core/job/job.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A smaller part costs more in cache misses than it saves. */
    LEAST_PART_BYTES = 2048,
    /* The running result stays in the first-level cache. */
    MAPPED_TILE_BYTES = 8 * 1024,
    /* For sources that take a get: so many at once, of so many bytes. */
    FETCHED_TILE_BYTES = 128 * 1024,
    MOST_FETCHES = 16,
    MOST_STRIPES = 8,
    LEAST_STRIPE_CHUNK_BYTES = 32 * 1024,
};

int pash_stripe_count(const struct pash_task *task)
{
    const size_t worthwhile = task->bytes / (size_t)task->group->hosts / LEAST_STRIPE_CHUNK_BYTES;
    /* Without cores for them, more stripes are only more messages. But beyond two hosts they shape
     * the order of a ring's sums, which must not depend on the cores. */
    const size_t automatic = pash_job.any_crowded && task->group->hosts == 2 ? 1 : MOST_STRIPES;
    const size_t most = pash_algorithms.stripes ? (size_t)pash_algorithms.stripes : automatic;
    const size_t possible = pash_min((size_t)task->group->least_local, most);
    return (int)pash_max(pash_min(worthwhile, possible), 1);
}

/* In whole cache lines, which are whole elements. */
static struct pash_span cut_vector(const struct pash_task *task, size_t parts, size_t index)
{
    const size_t lines = (task->bytes - 1) / PASH_CACHE_LINE + 1;
    const size_t from = pash_cut(lines, parts, index) * PASH_CACHE_LINE;
    const size_t to = pash_cut(lines, parts, index + 1) * PASH_CACHE_LINE;
    return (struct pash_span){from, pash_min(to, task->bytes) - from};
}

struct pash_span pash_stripe_of(const struct pash_task *task, int local_rank)
{
    return cut_vector(task, (size_t)pash_stripe_count(task), (size_t)local_rank);
}

/* This member's part. It lives at the start of the workspace, before the tiles. */
struct part {
    enum pash_fold_scope scope;
    bool fetches;
    int members;
    int batch;   /* members a round of gets */
    size_t from; /* in the sources */
    size_t to;
    size_t dest_base; /* the offset in the sources that dest starts at */
    size_t tile;
    _Alignas(16) char tiles[]; /* the running result, one for each member of a batch, and a spare */
};

static int rank_of(const struct pash_task *task, const struct part *part, int member)
{
    return part->scope == PASH_FOLD_GROUP ? member : pash_group_local(task->group, member);
}

static bool is_scan(const struct pash_collective *call)
{
    return call->kind == PASH_INSCAN || call->kind == PASH_EXSCAN;
}

static bool all_mapped(const struct pash_task *task, const struct part *part)
{
    for (int member = 0; member < part->members; member++) {
        const int rank = rank_of(task, part, member);
        if (!pash_task_view(task, rank, &task->call->source, 0) ||
            !pash_task_view(task, rank, &task->call->dest, 0))
            return false;
    }
    return true;
}

static void plan_part(struct pash_task *task, enum pash_fold_scope scope)
{
    const struct pash_collective *call = task->call;
    const struct pash_group *group = task->group;
    const bool host_only = scope != PASH_FOLD_GROUP;
    struct part part = {.scope = scope,
                        .members = host_only ? group->local_count : group->pes.size};
    const size_t self = (size_t)(host_only ? group->local_rank : group->rank);
    const size_t owners = pash_min(task->bytes / LEAST_PART_BYTES + 1, (size_t)part.members);
    struct pash_span span;
    if (scope == PASH_FOLD_STRIPE) {
        span = pash_stripe_of(task, group->local_rank);
    } else if (call->kind == PASH_REDUCE_SCATTER) {
        span = (struct pash_span){task->bytes * self, task->bytes};
        /* In place, the result waits in its own block until the first has been read. */
        part.dest_base = call->dest.local == call->source.local ? 0 : span.at;
    } else if (self < owners) {
        span = cut_vector(task, owners, self);
    } else {
        return;
    }
    part.from = span.at;
    part.to = span.at + span.bytes;
    part.fetches = !all_mapped(task, &part);
    part.batch = part.fetches && part.members > MOST_FETCHES ? MOST_FETCHES : part.members;
    part.tile = pash_min(part.fetches ? FETCHED_TILE_BYTES : MAPPED_TILE_BYTES, span.bytes);
    const size_t tiles = part.fetches ? (size_t)part.batch + 2 : 2;
    memcpy(pash_workspace(task, sizeof part + tiles * part.tile), &part, sizeof part);
}

static char *tile_of(struct part *part, int member)
{
    return part->tiles + part->tile * (part->fetches ? (size_t)(member % part->batch) + 1 : 1);
}

static int batch_end(const struct part *part, int first)
{
    return part->members - first < part->batch ? part->members : first + part->batch;
}

static void fetch_batch(struct pash_task *task, struct part *part, int first, size_t at)
{
    for (int member = first; member < batch_end(part, first); member++) {
        const int rank = rank_of(task, part, member);
        if (!pash_task_view(task, rank, &task->call->source, at))
            pash_task_get(task, rank, tile_of(part, member), &task->call->source, at,
                          pash_min(part->tile, part->to - at));
    }
}

static const char *operand(const struct pash_task *task, struct part *part, int member, size_t at)
{
    const char *view = pash_task_view(task, rank_of(task, part, member), &task->call->source, at);
    return view ? view : tile_of(part, member);
}

/* A member's prefix goes out from its own tile, which is free once its operand is read. */
static void scan_batch(struct pash_task *task, struct part *part, int first, size_t at)
{
    const struct pash_collective *call = task->call;
    const size_t bytes = pash_min(part->tile, part->to - at);
    char *running = part->tiles;
    for (int member = first; member < batch_end(part, first); member++) {
        const char *input = operand(task, part, member, at);
        char *output = tile_of(part, member);
        if (call->kind == PASH_EXSCAN) {
            if (input == output)
                input = memcpy(part->tiles + part->tile * ((size_t)part->batch + 1), input, bytes);
            if (member)
                memcpy(output, running, bytes);
            else
                memset(output, 0, bytes);
        }
        if (member)
            call->kernel(running, running, input, bytes);
        else
            memcpy(running, input, bytes);
        if (call->kind == PASH_INSCAN)
            memcpy(output, running, bytes);
        pash_task_put(task, member, &call->dest, at, output, bytes);
    }
}

/* The one member that gets the result, or -1 if all do. */
static int recipient(const struct pash_task *task, const struct part *part)
{
    if (part->scope != PASH_FOLD_GROUP)
        return part->scope == PASH_FOLD_STRIPE ? task->group->rank
                                               : pash_group_local(task->group, 0);
    if (task->call->kind == PASH_REDUCE_ROOT)
        return task->call->root;
    return task->call->kind == PASH_REDUCE_SCATTER ? task->group->rank : -1;
}

static void reduce_batch(struct pash_task *task, struct part *part, int first, size_t at)
{
    const struct pash_collective *call = task->call;
    const size_t bytes = pash_min(part->tile, part->to - at);
    const size_t dest_at = at - part->dest_base;
    const int end = batch_end(part, first);
    const int only = recipient(task, part);
    const char *partial = first ? part->tiles : operand(task, part, 0, at);
    for (int member = first ? first : 1; member < end; member++) {
        /* With every other source read, the last step can write straight to a dest. */
        char *out =
            member == part->members - 1
                ? pash_task_view(task, only < 0 ? task->group->rank : only, &call->dest, dest_at)
                : NULL;
        out = out ? out : part->tiles;
        call->kernel(out, partial, operand(task, part, member, at), bytes);
        partial = out;
    }
    if (end < part->members)
        return;
    if (only >= 0)
        pash_task_put(task, only, &call->dest, dest_at, partial, bytes);
    for (int step = 1; only < 0 && step <= part->members; step++)
        pash_task_put(task, (task->group->rank + step) % part->members, &call->dest, dest_at,
                      partial, bytes);
}

bool pash_fold(struct pash_task *task, enum pash_fold_scope scope)
{
    struct pash_frame *frame = &task->inner;
    if (!frame->resume)
        plan_part(task, scope);
    struct part *part = task->workspace;
    if (!part)
        return true;
    PASH_BEGIN(frame);
    for (frame->at = part->from; frame->at < part->to; frame->at += part->tile) {
        for (frame->index = 0; frame->index < part->members; frame->index += part->batch) {
            if (part->fetches)
                fetch_batch(task, part, frame->index, frame->at);
            PASH_AWAIT(pash_transferred(task));
            (is_scan(task->call) ? scan_batch : reduce_batch)(task, part, frame->index, frame->at);
            task->events++;
            PASH_AWAIT(pash_transferred(task));
        }
    }
    /* What follows the fold needs a workspace of its own. */
    free(task->workspace);
    task->workspace = NULL;
    PASH_END;
}
