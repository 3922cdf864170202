#include "coll/choosers.h"
#include "coll/meet.h"

enum {
    /* The root of a small group on one host copies a share of anything larger. */
    LEAST_SHARED_BYTES = 16 * 1024,
    MOST_HELPED_MEMBERS = 8,
    /* A pipeline has a signal bit for each piece. */
    MOST_PIECES = 64,
    LEAST_PIECE_BYTES = 64 * 1024,
    WIDE_RADIX = 4,
};

static bool writes_dest(const struct pash_task *task)
{
    return task->group->rank != task->call->root || !task->call->spares_root;
}

static bool broadcast_inline(struct pash_task *task)
{
    const struct pash_collective *call = task->call;
    return pash_merge(task, writes_dest(task) ? call->dest.local : NULL, task->bytes,
                      call->source.local, 0, task->group->rank == call->root ? task->bytes : 0);
}

/* Members read the root's source; a root with no copy of its own to make writes the end of each
 * dest. */
static void copy_from_root(struct pash_task *task)
{
    const struct pash_collective *call = task->call;
    const struct pash_group *group = task->group;
    const int size = group->pes.size;
    const bool root_helps = (call->spares_root || call->dest.local == call->source.local) &&
                            group->hosts == 1 && size <= MOST_HELPED_MEMBERS &&
                            task->bytes >= LEAST_SHARED_BYTES;
    const size_t pushed = root_helps ? task->bytes / (size_t)size : 0;
    const size_t pulled =
        pushed ? pash_round_up(task->bytes - pushed, PASH_CACHE_LINE) : task->bytes;
    if (group->rank != call->root || !root_helps) {
        if (writes_dest(task))
            pash_task_get(task, call->root, call->dest.local, &call->source, 0, pulled);
        return;
    }
    for (int rank = 0; rank < size; rank++)
        if (rank != call->root)
            pash_task_put(task, rank, &call->dest, pulled, call->source.local + pulled,
                          task->bytes - pulled);
}

static bool broadcast_direct(struct pash_task *task)
{
    PASH_BEGIN(&task->outer);
    PASH_AWAIT(pash_meet(task));
    copy_from_root(task);
    PASH_AWAIT(pash_transferred(task));
    PASH_AWAIT(pash_meet(task));
    PASH_END;
}

/* A tree of hosts, numbered from the root's, where the root stands in for the leader. */
struct host_tree {
    int root_host;
    int radix;
    size_t pieces;
};

static int rank_at_node(const struct pash_task *task, const struct host_tree *tree, int node)
{
    const struct pash_group *group = task->group;
    return node ? pash_group_leader(group, (tree->root_host + node) % group->hosts)
                : task->call->root;
}

static void pass_piece_on(struct pash_task *task, const struct host_tree *tree, int node,
                          size_t piece)
{
    const struct pash_collective *call = task->call;
    const char *data = node ? call->dest.local : call->source.local;
    const size_t from = pash_cut(task->bytes, tree->pieces, piece);
    const size_t to = pash_cut(task->bytes, tree->pieces, piece + 1);
    for (int child = node * tree->radix + 1;
         child <= (node + 1) * tree->radix && child < task->group->hosts; child++)
        pash_send(task, rank_at_node(task, tree, child), &call->dest, from, data + from, to - from,
                  UINT64_C(1) << piece);
}

/* The algorithms tree, binary and chain differ in nothing else. */
static int choose_radix(const struct pash_task *task)
{
    const enum pash_algorithm forced = pash_algorithms.broadcast;
    if (forced != PASH_AUTO)
        return forced == PASH_TREE ? WIDE_RADIX : forced == PASH_BINARY ? 2 : 1;
    /* A chain sends each byte once a host, but must have more pieces than hosts to fill up. */
    const size_t pieces = pash_min(task->bytes / LEAST_PIECE_BYTES, MOST_PIECES);
    if (pieces >= (size_t)task->group->hosts)
        return 1;
    return pieces ? 2 : WIDE_RADIX;
}

/* Pieces flow down the tree of hosts; then members copy from whoever received for their host. */
static bool broadcast_down_tree(struct pash_task *task)
{
    const int radix = choose_radix(task);
    const struct pash_collective *call = task->call;
    const struct pash_group *group = task->group;
    struct pash_frame *frame = &task->outer;
    if (!frame->resume)
        frame->index = pash_group_host_of(group, call->root);
    const bool is_deep = group->hosts > radix + 1;
    const struct host_tree tree = {
        frame->index, radix,
        is_deep ? pash_min(task->bytes / LEAST_PIECE_BYTES, MOST_PIECES - 1) + 1 : 1};
    const int node = (group->host + group->hosts - tree.root_host) % group->hosts;
    const int receiver = rank_at_node(task, &tree, node);

    PASH_BEGIN(frame);
    PASH_AWAIT(pash_meet(task));
    for (frame->at = 0; group->rank == receiver && frame->at < tree.pieces; frame->at++) {
        if (node)
            PASH_AWAIT(pash_signalled(task, rank_at_node(task, &tree, (node - 1) / radix),
                                      UINT64_C(1) << frame->at));
        pass_piece_on(task, &tree, node, frame->at);
    }
    if (node)
        PASH_AWAIT(pash_meet_on_host(task));
    if (writes_dest(task))
        pash_task_get(task, receiver, call->dest.local, node ? &call->dest : &call->source, 0,
                      task->bytes);
    PASH_AWAIT(pash_transferred(task));
    PASH_AWAIT(pash_meet_on_host(task));
    PASH_END;
}

pash_step *pash_choose_broadcast(const struct pash_group *group, const struct pash_collective *call,
                                 size_t bytes)
{
    (void)call;
    const enum pash_algorithm forced = pash_algorithms.broadcast;
    if (forced == PASH_INLINED || pash_travels_inline(group, forced, 1, bytes))
        return broadcast_inline;
    return forced == PASH_DIRECT || group->hosts == 1 ? broadcast_direct : broadcast_down_tree;
}
