#include "diag/check/objects.h"

#include "coll/team.h"
#include "core/memory/heap.h"
#include "diag/remote.h"
#include "diag/symbols/source.h"
#include "util/error.h"
#include "util/radix.h"

#include <stdio.h>
#include <string.h>

enum { FREES_REMEMBERED = 1024, MOST_SITES_SHOWN = 8 };

static struct {
    pthread_mutex_t lock;                        /* for the next three */
    struct pash_radix origins[PASH_CONTEXT + 1]; /* for each kind, the calls by key_of */
    struct {
        struct pash_block block;
        const void *site;
    } frees[FREES_REMEMBERED];
    size_t free_count;

    /* The initializing or finalizing thread's. */
    uint64_t finalizes;
    struct pash_address listed; /* on PE 0: the last finalize at which a PE listed its own */
} objects = {.lock = PTHREAD_MUTEX_INITIALIZER};

void pash_objects_start(void)
{
    objects.listed = pash_remote_reserve(sizeof objects.finalizes);
}

/* A handle's slot will do, and keeps the map from growing without end. */
static uint64_t key_of(enum pash_object kind, uintptr_t key)
{
    return kind == PASH_BLOCK ? key / PASH_EXTENT_GRAIN : key % (1U << PASH_HANDLE_SLOT_BITS);
}

static bool block_before(size_t offset, struct pash_block *block)
{
    const bool found = pash_extents_find(pash_heap_lock(), offset, block);
    pash_heap_unlock();
    return found;
}

void pash_object_note(enum pash_object kind, uintptr_t key)
{
    struct pash_block block;
    (void)pthread_mutex_lock(&objects.lock);
    if (kind != PASH_FREED_BLOCK && pash_thread.site) {
        pash_radix_put(&objects.origins[kind], key_of(kind, key), (void *)pash_thread.site);
    } else if (kind == PASH_FREED_BLOCK && block_before(key, &block)) {
        (void)pash_radix_remove(&objects.origins[PASH_BLOCK], key_of(PASH_BLOCK, key));
        objects.frees[objects.free_count % FREES_REMEMBERED].block = block;
        objects.frees[objects.free_count++ % FREES_REMEMBERED].site = pash_thread.site;
    }
    (void)pthread_mutex_unlock(&objects.lock);
}

const void *pash_object_site(enum pash_object kind, uintptr_t key)
{
    (void)pthread_mutex_lock(&objects.lock);
    /* Only removal looks for exactly one key. */
    void *site = pash_radix_remove(&objects.origins[kind], key_of(kind, key));
    if (site)
        pash_radix_put(&objects.origins[kind], key_of(kind, key), site);
    (void)pthread_mutex_unlock(&objects.lock);
    return site;
}

const void *pash_freed_site(size_t offset)
{
    const void *site = NULL;
    (void)pthread_mutex_lock(&objects.lock);
    for (size_t age = 1; !site && age <= pash_min(objects.free_count, FREES_REMEMBERED); age++) {
        const size_t index = (objects.free_count - age) % FREES_REMEMBERED;
        if (offset - objects.frees[index].block.offset < objects.frees[index].block.size)
            site = objects.frees[index].site;
    }
    (void)pthread_mutex_unlock(&objects.lock);
    return site;
}

/* Objects of one kind, by the call that made them. The last entry takes all further calls. */
struct by_site {
    size_t used;
    struct {
        const void *site;
        size_t count;
        size_t bytes;
    } sites[MOST_SITES_SHOWN + 1];
};

static void count_in(struct by_site *left, const void *site, size_t bytes)
{
    size_t index = 0;
    while (index < pash_min(left->used, MOST_SITES_SHOWN) && left->sites[index].site != site)
        index++;
    left->used = pash_max(left->used, index + 1);
    left->sites[index].site = index < MOST_SITES_SHOWN ? site : NULL;
    left->sites[index].count++;
    left->sites[index].bytes += bytes;
}

static void print(struct by_site *left, const char *noun, const char *remedy)
{
    char at[MOST_SITES_SHOWN + 1][PASH_POSITION_SIZE];

    for (size_t i = 0; i < left->used; i++)
        (void)pash_at_call(left->sites[i].site, at[i]);
    for (size_t i = 0; i < left->used; i++) {
        char size[48] = "";
        size_t count = 0;
        size_t bytes = 0;
        /* A compiler may make several calls of one line. */
        for (size_t same = i; same < left->used; same++)
            if (strcmp(at[same], at[i]) == 0) {
                count += left->sites[same].count;
                bytes += left->sites[same].bytes;
                left->sites[same].count = 0;
            }
        if (bytes)
            (void)snprintf(size, sizeof size, " (%zu bytes)", bytes);
        if (count)
            pash_note("%zu %s%s%s made%s %s left; %s", count, noun, count == 1 ? "" : "s", size,
                      at[i][0] ? at[i] : " elsewhere", count == 1 ? "is" : "are", remedy);
    }
}

void pash_objects_report_left(void)
{
    const uint64_t finalize = ++objects.finalizes;
    struct by_site blocks = {0};
    struct by_site teams = {0};
    struct by_site contexts = {0};

    /* Every PE has the same blocks. */
    struct pash_block block = {.offset = SIZE_MAX};
    while (pash_job.pe == 0 && block.offset > 0 && block_before(block.offset - 1, &block))
        count_in(&blocks, pash_object_site(PASH_BLOCK, block.offset), block.size);
    print(&blocks, "block", "release blocks with shmem_free");

    for (struct pash_team *team = NULL; (team = pash_handles_next(&pash_teams, team));)
        if (!pash_team_is_predefined(team))
            count_in(&teams, pash_object_site(PASH_TEAM, pash_handle_of(&team->slot)), 0);
    for (struct pash_ctx *ctx = pash_contexts.of_program;
         (ctx = pash_handles_next(&pash_contexts.table, ctx));)
        count_in(&contexts, pash_object_site(PASH_CONTEXT, pash_handle_of(&ctx->slot)), 0);
    /* One PE speaks for all. */
    if (teams.used + contexts.used == 0 ||
        pash_fetch_word(0, objects.listed, PASH_AMO_SET, finalize, 0) == finalize)
        return;
    print(&teams, "team", "release teams with shmem_team_destroy");
    print(&contexts, "context", "release contexts with shmem_ctx_destroy");
}
