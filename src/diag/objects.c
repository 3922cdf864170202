#include "diag/objects.h"

#include "coll/team.h"
#include "core/memory/heap.h"
#include "core/ops/route.h"
#include "diag/board.h"
#include "util/error.h"
#include "util/thread.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FREES_REMEMBERED = 1024, MOST_SITES_SHOWN = 8 };

struct origin {
    enum pash_object kind;
    uintptr_t key;
    const void *site;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *origins; /* a tsearch tree */
static struct {
    struct pash_block block;
    const void *site;
} frees[FREES_REMEMBERED];
static size_t free_count;

static int compare(const void *left, const void *right)
{
    const struct origin *a = left;
    const struct origin *b = right;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : (a->key > b->key) - (a->key < b->key);
}

/* A handle's slot will do, and keeps the tree from growing without end. */
static struct origin origin_of(enum pash_object kind, uintptr_t key)
{
    const uintptr_t slot = key & ((1U << PASH_HANDLE_SLOT_BITS) - 1);
    return (struct origin){kind, kind == PASH_BLOCK ? key : slot, NULL};
}

static struct origin *find(const struct origin *wanted)
{
    struct origin **node = tfind(wanted, &origins, compare);
    return node ? *node : NULL;
}

static void note_made(enum pash_object kind, uintptr_t key)
{
    const struct origin wanted = origin_of(kind, key);
    struct origin *origin = find(&wanted);
    if (!origin) {
        origin = pash_calloc(1, sizeof *origin);
        *origin = wanted;
        if (!tsearch(origin, &origins, compare)) {
            free(origin);
            return;
        }
    }
    origin->site = pash_thread.site;
}

static void note_freed(const struct pash_block *block)
{
    struct origin *origin = find(&(struct origin){PASH_BLOCK, block->offset, NULL});
    if (origin) {
        (void)tdelete(origin, &origins, compare);
        free(origin);
    }
    frees[free_count % FREES_REMEMBERED].block = *block;
    frees[free_count++ % FREES_REMEMBERED].site = pash_thread.site;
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
    (void)pthread_mutex_lock(&lock);
    if (kind != PASH_FREED_BLOCK)
        note_made(kind, key);
    else if (block_before(key, &block))
        note_freed(&block);
    (void)pthread_mutex_unlock(&lock);
}

const void *pash_object_site(enum pash_object kind, uintptr_t key)
{
    const struct origin wanted = origin_of(kind, key);
    (void)pthread_mutex_lock(&lock);
    const struct origin *origin = find(&wanted);
    const void *site = origin ? origin->site : NULL;
    (void)pthread_mutex_unlock(&lock);
    return site;
}

const void *pash_freed_site(size_t offset)
{
    const void *site = NULL;
    (void)pthread_mutex_lock(&lock);
    for (size_t age = 1; !site && age <= pash_min(free_count, FREES_REMEMBERED); age++) {
        const size_t index = (free_count - age) % FREES_REMEMBERED;
        if (offset - frees[index].block.offset < frees[index].block.size)
            site = frees[index].site;
    }
    (void)pthread_mutex_unlock(&lock);
    return site;
}

/* Objects of one kind, by the call that made them. The last entry takes all further calls. */
struct tally {
    size_t used;
    struct {
        const void *site;
        size_t count;
        size_t bytes;
    } sites[MOST_SITES_SHOWN + 1];
};

static void count_in(struct tally *tally, const void *site, size_t bytes)
{
    size_t index = 0;
    while (index < pash_min(tally->used, MOST_SITES_SHOWN) && tally->sites[index].site != site)
        index++;
    tally->used = pash_max(tally->used, index + 1);
    tally->sites[index].site = index < MOST_SITES_SHOWN ? site : NULL;
    tally->sites[index].count++;
    tally->sites[index].bytes += bytes;
}

static void print(struct tally *tally, const char *noun, const char *remedy)
{
    char at[MOST_SITES_SHOWN + 1][PASH_POSITION_SIZE];

    for (size_t i = 0; i < tally->used; i++)
        (void)pash_at_call(tally->sites[i].site, at[i]);
    for (size_t i = 0; i < tally->used; i++) {
        char size[48] = "";
        size_t count = 0;
        size_t bytes = 0;
        /* A compiler may make several calls of one line. */
        for (size_t same = i; same < tally->used; same++)
            if (strcmp(at[same], at[i]) == 0) {
                count += tally->sites[same].count;
                bytes += tally->sites[same].bytes;
                tally->sites[same].count = 0;
            }
        if (bytes)
            (void)snprintf(size, sizeof size, " (%zu bytes)", bytes);
        if (count)
            pash_note("%zu %s%s%s made%s %s left; %s", count, noun, count == 1 ? "" : "s", size,
                      at[i][0] ? at[i] : " elsewhere", count == 1 ? "is" : "are", remedy);
    }
}

void pash_objects_report_left(uint64_t finalize)
{
    struct tally blocks = {0};
    struct tally teams = {0};
    struct tally contexts = {0};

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
        pash_fetch_word(0, PASH_BOARD_FIELD(leaks_told), PASH_AMO_SET, finalize, 0) == finalize)
        return;
    print(&teams, "team", "release teams with shmem_team_destroy");
    print(&contexts, "context", "release contexts with shmem_ctx_destroy");
}
