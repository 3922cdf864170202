/* No launcher: PE 0 of 1. */
#include "pmi/client.h"
#include "util/error.h"

#include <string.h>

struct entry {
    struct entry *older;
    const char *key;
    size_t size;
    char bytes[]; /* the value, then the key */
};

static struct entry *newest;

static void singleton_init(struct pash_pmi_job *job)
{
    static const int only_rank = 0;
    *job = (struct pash_pmi_job){
        .size = 1, .local_count = 1, .local_ranks = &only_rank, .client = "none"};
}

static void singleton_put(const char *key, const void *value, size_t size)
{
    const size_t key_size = strlen(key) + 1;
    struct entry *const entry = pash_calloc(1, sizeof *entry + size + key_size);

    memcpy(entry->bytes, value, size);
    entry->key = memcpy(entry->bytes + size, key, key_size);
    entry->size = size;
    entry->older = newest;
    newest = entry;
}

static size_t singleton_get(int rank, const char *key, void *value, size_t capacity)
{
    for (const struct entry *entry = newest; entry && rank == 0; entry = entry->older)
        if (strcmp(entry->key, key) == 0) {
            memcpy(value, entry->bytes, pash_min(entry->size, capacity));
            return entry->size;
        }
    pash_fatal("PE %d published no %s", rank, key);
}

static void nobody_to_tell(void) {}

static void singleton_abort(int status)
{
    (void)status;
}

const struct pash_pmi_client pash_singleton_client = {
    .init = singleton_init,
    .put = singleton_put,
    .fence = nobody_to_tell,
    .get = singleton_get,
    .abort = singleton_abort,
    .finalize = nobody_to_tell,
};
