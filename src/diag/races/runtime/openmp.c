/* GCC's OpenMP runtime. Its entries take only words, at most 11, so each is forwarded with 11. */
#include "diag/races/runtime/runtime.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef uintptr_t word;

#define REST word c, word d, word e, word f, word g, word h, word i, word j, word k
#define FORWARD(name, a, b) \
    PASH_NEXT(name, "libgomp.so.1")((word)(a), (word)(b), c, d, e, f, g, h, i, j, k)
#define ENTRY(name) PASH_STAND_IN(word, name, (word a, word b, REST))

/* Its fields' addresses are keys. */
struct region {
    void (*run)(void *);
    void *data;
    char end, tasks, ordered, barriers[2];
};

static _Thread_local struct membership {
    struct region *region; /* NULL outside any that is followed */
    unsigned barriers;
} member;

static char critical;

/* Regions */

static void run_member(void *data)
{
    struct region *region = data;
    const struct membership outer = member;

    member = (struct membership){.region = region};
    pash_race_hooks()->begin(region);
    region->run(region->data);
    pash_race_release(&region->end);
    member = outer;
}

#define PARALLEL(name)                                                          \
    ENTRY(GOMP_parallel##name)                                                  \
    {                                                                           \
        const struct pash_race_hooks *hooks = pash_race_hooks();                \
        struct region region = {.run = (void (*)(void *))a, .data = (void *)b}; \
        if (!hooks || !hooks->fork(&region, &region))                           \
            return FORWARD(GOMP_parallel##name, a, b);                          \
        const word result = FORWARD(GOMP_parallel##name, run_member, &region);  \
        pash_race_acquire(&region.end);                                         \
        pash_race_acquire(&region.tasks);                                       \
        return result;                                                          \
    }

PARALLEL()
PARALLEL(_sections)
PARALLEL(_loop_static)
PARALLEL(_loop_dynamic)
PARALLEL(_loop_guided)
PARALLEL(_loop_runtime)
PARALLEL(_loop_nonmonotonic_dynamic)
PARALLEL(_loop_nonmonotonic_guided)
PARALLEL(_loop_nonmonotonic_runtime)
PARALLEL(_loop_maybe_nonmonotonic_runtime)

#define IN_REGION(field) (member.region ? &member.region->field : &critical)

/* Two keys take turns, since a thread may reach the next barrier before another has left this. */
#define BARRIER(name)                                               \
    ENTRY(GOMP_##name)                                              \
    {                                                               \
        const void *key = IN_REGION(barriers[member.barriers % 2]); \
        member.barriers++;                                          \
        pash_race_release(key);                                     \
        const word result = FORWARD(GOMP_##name, a, b);             \
        pash_race_acquire(key);                                     \
        pash_race_acquire(IN_REGION(tasks));                        \
        return result;                                              \
    }

BARRIER(barrier)
BARRIER(barrier_cancel)
BARRIER(loop_end)
BARRIER(loop_end_cancel)
BARRIER(sections_end)
BARRIER(sections_end_cancel)

/* A thread that took every section would hide their races, so it lets the others come first. */
ENTRY(GOMP_sections_next)
{
    static _Thread_local unsigned pauses_left = 100;

    if (member.region && pauses_left > 0) {
        pauses_left--;
        (void)usleep(10000);
    }
    return FORWARD(GOMP_sections_next, a, b);
}

/* Mutual exclusion */

#define ACQUIRES(name, key)                      \
    ENTRY(name)                                  \
    {                                            \
        const word result = FORWARD(name, a, b); \
        pash_race_acquire(key);                  \
        return result;                           \
    }

#define RELEASES(name, key)         \
    ENTRY(name)                     \
    {                               \
        pash_race_release(key);     \
        return FORWARD(name, a, b); \
    }

#define LOCK(kind)                       \
    ACQUIRES(omp_set_##kind, (void *)a)  \
    ACQUIRES(omp_test_##kind, (void *)a) \
    RELEASES(omp_unset_##kind, (void *)a)

ACQUIRES(GOMP_critical_start, &critical)
RELEASES(GOMP_critical_end, &critical)
ACQUIRES(GOMP_atomic_start, &critical)
RELEASES(GOMP_atomic_end, &critical)
ACQUIRES(GOMP_critical_name_start, (void *)a)
RELEASES(GOMP_critical_name_end, (void *)a)
ACQUIRES(GOMP_ordered_start, IN_REGION(ordered))
RELEASES(GOMP_ordered_end, IN_REGION(ordered))
ACQUIRES(GOMP_single_copy_start, IN_REGION(ordered))
RELEASES(GOMP_single_copy_end, IN_REGION(ordered))
LOCK(lock)
LOCK(lock_)
LOCK(nest_lock)
LOCK(nest_lock_)

/* Tasks. Whoever waits for some of a region's is taken to follow all that have ended. */

ACQUIRES(GOMP_taskwait, IN_REGION(tasks))
ACQUIRES(GOMP_taskwait_depend, IN_REGION(tasks))
ACQUIRES(GOMP_taskgroup_end, IN_REGION(tasks))

enum { TASK_DEPENDS = 1 << 3, TASK_DETACHES = 1 << 13 };

/* The runtime copies this, and the task's own data follows it at `offset`. */
struct task {
    void (*run)(void *);
    void (*copy)(void *, void *);
    void *data;
    size_t size, offset;
    struct region *region;
    bool depends;
};

static void copy_task(void *copy, void *original)
{
    const struct task *task = memcpy(copy, original, sizeof *task);

    if (task->copy)
        task->copy((char *)copy + task->offset, task->data);
    else if (task->size)
        memcpy((char *)copy + task->offset, task->data, task->size);
    pash_race_release(copy);
}

static void run_task(void *copy)
{
    const struct task *task = copy;
    const struct membership outer = member;

    member.region = task->region;
    pash_race_hooks()->begin(copy);
    if (task->depends)
        pash_race_acquire(&task->region->tasks);
    task->run((char *)copy + task->offset);
    pash_race_release(&task->region->tasks);
    member = outer;
}

static void merge_threads(void)
{
    const struct pash_race_hooks *hooks = pash_race_hooks();
    if (hooks)
        hooks->merge_threads();
}

/* Its arguments start with the function, its data, a copier, and the data's size and alignment. */
ENTRY(GOMP_task)
{
    if (member.region && (unsigned)g & TASK_DETACHES)
        merge_threads();
    if (!member.region || (unsigned)g & TASK_DETACHES)
        return FORWARD(GOMP_task, a, b);
    e = e > _Alignof(struct task) ? e : _Alignof(struct task);
    struct task task = {(void (*)(void *))a,
                        (void (*)(void *, void *))c,
                        (void *)b,
                        d,
                        (sizeof task + e - 1) / e * e,
                        member.region,
                        (unsigned)g & TASK_DEPENDS};
    c = (word)copy_task;
    d += task.offset;
    return FORWARD(GOMP_task, run_task, &task);
}

/* What these order is not followed. */
#define UNFOLLOWED(name)                   \
    ENTRY(GOMP_##name)                     \
    {                                      \
        merge_threads();                   \
        return FORWARD(GOMP_##name, a, b); \
    }

UNFOLLOWED(taskloop)
UNFOLLOWED(taskloop_ull)
UNFOLLOWED(parallel_reductions)
UNFOLLOWED(doacross_post)
UNFOLLOWED(doacross_ull_post)
UNFOLLOWED(teams_reg)
UNFOLLOWED(target_ext)
