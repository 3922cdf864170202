#include "transports/ofi/windows.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>

struct pash_exposed pash_fixed_exposed[PASH_FIXED_SEGMENTS];

/* Spaces and regions: a balanced tree by id, and the last one found, since records come in runs. */
static void *tree;
static struct pash_exposed *recent;

/* The device segments that the provider agreed to register. */
struct device_entry {
    struct device_entry *next;
    const struct pash_exposed *exposed;
};
static struct device_entry *devices;

static int compare_ids(const void *left, const void *right)
{
    const uint64_t a = ((const struct pash_exposed *)left)->segment;
    const uint64_t b = ((const struct pash_exposed *)right)->segment;
    return (a > b) - (a < b);
}

struct pash_exposed *pash_windows_find(uint64_t segment)
{
    if (segment < PASH_FIXED_SEGMENTS)
        return pash_fixed_exposed[segment].exists ? &pash_fixed_exposed[segment] : NULL;
    if (!recent || recent->segment != segment) {
        const struct pash_exposed wanted = {.segment = segment};
        struct pash_exposed *const *node = tfind(&wanted, &tree, compare_ids);
        recent = node ? *node : NULL;
    }
    return recent;
}

static struct pash_exposed *add_segment(uint64_t segment)
{
    if (segment < PASH_FIXED_SEGMENTS) {
        pash_fixed_exposed[segment].segment = segment;
        return &pash_fixed_exposed[segment];
    }
    struct pash_exposed *exposed = calloc(1, sizeof *exposed);
    if (!exposed)
        return NULL;
    exposed->segment = segment;
    if (tsearch(exposed, &tree, compare_ids))
        return exposed;
    free(exposed);
    return NULL;
}

static void remove_segment(struct pash_exposed *exposed)
{
    for (struct device_entry **link = &devices; *link; link = &(*link)->next) {
        struct device_entry *entry = *link;
        if (entry->exposed == exposed) {
            *link = entry->next;
            free(entry);
            break;
        }
    }
    pash_pieces_release(&exposed->pieces);
    struct pash_completion *withdrawal = exposed->withdrawal;
    if (exposed->segment >= PASH_FIXED_SEGMENTS) {
        (void)tdelete(exposed, &tree, compare_ids);
        free(exposed); /* NOLINT(clang-analyzer-unix.Malloc): it cannot know a fixed one's id */
        recent = NULL;
    } else {
        *exposed = (struct pash_exposed){0};
    }
    if (withdrawal)
        pash_completion_lower(withdrawal);
}

/* Without the entry, local device memory is merely staged by the caller. */
static void note_device(const struct pash_exposed *exposed)
{
    struct device_entry *entry = malloc(sizeof *entry);
    if (entry) {
        *entry = (struct device_entry){devices, exposed};
        devices = entry;
    }
}

int pash_windows_expose(const struct pash_window *window)
{
    struct pash_exposed *exposed = pash_windows_find(window->segment);
    if (window->offset != (exposed ? exposed->size : 0) ||
        window->size > SIZE_MAX - window->offset ||
        (exposed && (exposed->base != window->base || exposed->withdrawal)))
        return EINVAL;

    const bool is_new = !exposed;
    if (is_new && !(exposed = add_segment(window->segment)))
        return ENOMEM;
    exposed->exists = true;
    exposed->messages_only = window->messages_only || (window->device && !pash_fabric.has_hmem);
    exposed->base = window->base;
    exposed->size += window->size;
    exposed->plain_size = window->device || window->read_only ? 0 : exposed->size;
    exposed->read_only = window->read_only;
    exposed->device = window->device;
    exposed->revocable = window->revocable;
    /* FI_HMEM does not promise every kind of device, and only trying tells. */
    if (is_new && window->device && window->size > 0 &&
        pash_windows_grant(exposed, 0).flags & PASH_GRANT_RMA)
        note_device(exposed);
    return 0;
}

void pash_windows_withdraw(uint64_t segment, struct pash_completion *completion)
{
    struct pash_exposed *exposed = pash_windows_find(segment);
    if (!exposed || exposed->withdrawal)
        return;
    pash_completion_raise(completion);
    exposed->withdrawal = completion;
    exposed->plain_size = 0;
    if (exposed->leases == 0)
        remove_segment(exposed);
}

void pash_windows_end_lease(struct pash_exposed *exposed)
{
    if (--exposed->leases == 0 && exposed->withdrawal)
        remove_segment(exposed);
}

void pash_windows_deregister(void)
{
    for (size_t i = 0; i < PASH_FIXED_SEGMENTS; i++)
        pash_pieces_release(&pash_fixed_exposed[i].pieces);
    /* The other segments exist only once the job has started, so this is its end. */
    while (tree)
        remove_segment(*(struct pash_exposed **)tree);
}

void pash_windows_close(void)
{
    pash_windows_deregister();
    for (size_t i = 0; i < PASH_FIXED_SEGMENTS; i++)
        remove_segment(&pash_fixed_exposed[i]);
}

struct pash_grant pash_windows_grant(struct pash_exposed *exposed, size_t offset)
{
    const struct pash_piece piece = exposed->messages_only
                                        ? (struct pash_piece){.size = exposed->size}
                                        : pash_pieces_reach(&exposed->pieces, exposed->base,
                                                            exposed->size, offset, exposed->device);
    return (struct pash_grant){
        .segment = exposed->segment,
        .offset = piece.offset,
        .size = piece.size,
        .key = piece.registration.key,
        .address = piece.registration.address,
        .flags = (piece.registration.region ? PASH_GRANT_RMA : 0U) |
                 (piece.is_provisional ? PASH_GRANT_ONCE : 0U) |
                 (exposed->revocable ? PASH_GRANT_LEASED : 0U) |
                 (exposed->device ? PASH_GRANT_DEVICE : 0U),
    };
}

const struct pash_registration *pash_windows_covering(const void *start, size_t bytes)
{
    for (size_t i = 0; i < PASH_FIXED_SEGMENTS; i++) {
        const struct pash_exposed *exposed = &pash_fixed_exposed[i];
        const size_t offset = (uintptr_t)start - (uintptr_t)exposed->base;
        if (offset >= exposed->plain_size)
            continue;
        const struct pash_piece *piece = pash_pieces_find(&exposed->pieces, offset);
        if (piece && piece->registration.region && bytes <= piece->offset + piece->size - offset)
            return &piece->registration;
    }
    return NULL;
}

const struct pash_device *pash_windows_device(const void *address)
{
    for (const struct device_entry *entry = devices; entry; entry = entry->next)
        if ((uintptr_t)address - (uintptr_t)entry->exposed->base < entry->exposed->size)
            return entry->exposed->device;
    return devices ? devices->exposed->device : NULL;
}
