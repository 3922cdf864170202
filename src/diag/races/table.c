#include "diag/races/table.h"

#include "util/error.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct pash_key));
}

void *pash_table_search(struct pash_table *table, struct pash_key key, bool adds)
{
    struct pash_key *const *node = tfind(&key, &table->tree, compare);

    if (node || !adds)
        return node ? (*pash_table_recent(table, &key) = *node) : NULL;
    struct pash_key *object = pash_calloc(1, table->object_size);
    *object = key;
    if (!tsearch(object, &table->tree, compare))
        pash_fatal_errno("allocate private memory", ENOMEM);
    table->count++;
    return object;
}

void pash_table_remove(struct pash_table *table, void *object)
{
    *pash_table_recent(table, object) = NULL;
    (void)tdelete(object, &table->tree, compare);
    table->count--;
    free(object);
}

static void list_object(const void *node, VISIT when, void *next)
{
    if (when == postorder || when == leaf)
        *(*(void ***)next)++ = *(void *const *)node;
}

void pash_table_filter(struct pash_table *table, bool (*visit)(void *object, void *argument),
                       void *argument)
{
    const size_t count = table->count;
    void **objects = pash_calloc(count + 1, sizeof *objects);

    twalk_r(table->tree, list_object, &(void **){objects});
    for (size_t i = 0; i < count; i++)
        if (!visit(objects[i], argument))
            pash_table_remove(table, objects[i]);
    free(objects);
}
