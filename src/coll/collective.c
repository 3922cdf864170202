#include "coll/collective.h"

#include "coll/express.h"
#include "coll/meet.h"
#include "core/ops/route.h"

#include <string.h>

/* On one host, beyond this, reading the members' buffers beats copying to each one's cell. */
enum { MOST_INLINE_TO_ALL = 2048 };

bool pash_travels_inline(const struct pash_group *group, enum pash_algorithm forced, size_t blocks,
                         size_t bytes)
{
    if (forced != PASH_AUTO && forced != PASH_INLINED)
        return false;
    if (bytes > group->payload || blocks > group->payload || blocks * bytes > group->payload)
        return false;
    return blocks * bytes <= PASH_ALWAYS_INLINE || forced == PASH_INLINED || group->hosts > 1 ||
           blocks * bytes * (size_t)(group->local_count - 1) <= MOST_INLINE_TO_ALL;
}

/* The quiet was started by whoever started the task. */
static bool barrier(struct pash_task *task)
{
    PASH_BEGIN(&task->outer);
    PASH_AWAIT(pash_transferred(task));
    PASH_AWAIT(pash_meet(task));
    PASH_END;
}

pash_step *pash_choose(const struct pash_group *group, const struct pash_collective *call)
{
    const size_t bytes = call->count * call->size;
    if (pash_must_quiet(call))
        return barrier;
    /* Even an empty call meets, as the banks require. */
    if (!bytes && call->kind != PASH_COLLECT)
        return pash_meet;
    switch (call->kind) {
    case PASH_BROADCAST:
        return pash_choose_broadcast(group, call, bytes);
    case PASH_COLLECT:
    case PASH_FCOLLECT:
        return pash_choose_collect(group, call, bytes);
    case PASH_ALLTOALL:
        return pash_choose_alltoall(group, call, bytes);
    case PASH_GATHER:
    case PASH_SCATTER:
        return pash_choose_gather(group, call, bytes);
    default:
        return pash_choose_reduce(group, call, bytes);
    }
}

static __attribute__((noinline)) void run(struct pash_group *group,
                                          const struct pash_collective *call, pash_step *step)
{
    struct pash_task task;
    pash_task_start(&task, group, call, step);
    pash_task_finish(&task);
}

void pash_group_arrive(struct pash_group *group)
{
    if (pash_is_express(group))
        pash_express_arrive(group, PASH_NO_LOAD);
}

void pash_group_await(struct pash_group *group)
{
    static const struct pash_collective call = {.kind = PASH_SYNC};
    if (!pash_is_express(group)) {
        run(group, &call, pash_meet);
        return;
    }
    pash_express_leave(group, PASH_NO_LOAD, NULL);
    group->tasks++;
}

static __attribute__((noinline)) void run_any(struct pash_group *group,
                                              const struct pash_collective *call)
{
    struct pash_load load;
    if (pash_express_load(group, call, &load)) {
        _Alignas(16) char own[PASH_ALWAYS_INLINE];
        pash_express_keep(&load, own);
        pash_express_arrive(group, &load);
        pash_express_leave(group, &load, call->dest.local);
        group->tasks++;
    } else if (call->kind != PASH_ALLTOALL || !pash_alltoall_express(group, call)) {
        if (pash_must_quiet(call))
            pash_quiet(pash_contexts.of_program, PASH_EVERY_PE);
        run(group, call, call->kind == PASH_BARRIER ? pash_meet : pash_choose(group, call));
    }
}

void pash_collective_run(struct pash_group *group, const struct pash_collective *call)
{
    if (call->kind > PASH_BARRIER || pash_must_quiet(call) || !pash_is_express(group)) {
        run_any(group, call);
        return;
    }
    pash_express_arrive(group, PASH_NO_LOAD);
    pash_express_leave(group, PASH_NO_LOAD, NULL);
    group->tasks++;
}

static bool share(struct pash_task *task)
{
    return pash_share(task, task->call->dest.local, task->call->source.local, task->bytes);
}

void pash_group_share(struct pash_group *group, void *all, const void *own, size_t bytes)
{
    const struct pash_collective call = {
        .dest.local = all, .source.local = (void *)own, .count = bytes, .size = 1};
    run(group, &call, share);
}

static bool agree(struct pash_task *task)
{
    if (!pash_meet_combining(task, task->call->source.local, task->bytes,
                             pash_kernel_for(PASH_UINT64, PASH_MAX)))
        return false;
    memcpy(task->call->dest.local, task->value, task->bytes);
    return true;
}

void pash_group_propose(struct pash_group *group, const uint64_t *values, size_t count)
{
    if (pash_is_express(group))
        pash_express_arrive(group, &(struct pash_load){values, count * sizeof *values, NULL});
}

static void keep_greater(void *out, const void *left, const void *right, size_t bytes)
{
    for (size_t i = 0; i < bytes / sizeof(uint64_t); i++) {
        const uint64_t a = ((const uint64_t *)left)[i];
        const uint64_t b = ((const uint64_t *)right)[i];
        ((uint64_t *)out)[i] = a < b ? b : a;
    }
}

void pash_group_agree(struct pash_group *group, const uint64_t *values, size_t count,
                      uint64_t *greatest)
{
    if (pash_is_express(group)) {
        uint64_t own[PASH_ALWAYS_INLINE / sizeof *values];
        struct pash_load load = {values, count * sizeof *values, keep_greater};
        pash_express_keep(&load, own);
        pash_express_leave(group, &load, greatest);
        group->tasks++;
        return;
    }
    const struct pash_collective call = {.dest.local = (void *)greatest,
                                         .source.local = (void *)values,
                                         .count = count,
                                         .size = sizeof *values};
    run(group, &call, agree);
}
