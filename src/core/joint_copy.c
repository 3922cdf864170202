#include "core/joint_copy.h"

#include "core/control.h"
#include "core/job.h"
#include "core/wait.h"
#include "util/race_checker.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

/* Long enough that a system call for each adds little. */
#define PIECE (128 * PASH_KIB)

/* Of one claim by the owner, which meanwhile does not look at what it waits for. */
enum { MOST_HELPED_AT_ONCE = 8 };

struct pieces {
    uint32_t first;
    uint32_t end;
};

static int copy_by_kernel(bool writes, void *here, pid_t process, uintptr_t there, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        const struct iovec local = {(char *)here + done, bytes - done};
        const struct iovec remote = {(void *)(there + done), bytes - done};
        const ssize_t copied = writes ? process_vm_writev(process, &local, 1, &remote, 1, 0)
                                      : process_vm_readv(process, &local, 1, &remote, 1, 0);
        if (copied <= 0)
            return copied < 0 ? errno : EFAULT;
        done += (size_t)copied;
    }
    return 0;
}

static uint64_t own_process_namespace(void)
{
    static _Atomic uint64_t known;
    struct stat link;
    if (!known && stat("/proc/self/ns/pid", &link) == 0)
        known = link.st_ino;
    return known;
}

static struct pieces unpack(uint64_t unclaimed)
{
    return (struct pieces){(uint32_t)(unclaimed >> 32), (uint32_t)unclaimed};
}

static uint32_t count_of(struct pieces pieces)
{
    return pieces.end - pieces.first;
}

/* Up to `most` pieces from one end; none if all are taken. The exchange pairs with the store in
 * pash_joint_copy: the offer holds only after a claim. */
static struct pieces claim(struct pash_copy_offer *offer, bool from_front, uint32_t most)
{
    uint64_t word = atomic_load(&offer->unclaimed);
    while (word) {
        const struct pieces all = unpack(word);
        const uint32_t count = (uint32_t)pash_min(most, count_of(all));
        const uint64_t rest = from_front ? word + ((uint64_t)count << 32) : word - count;
        if (atomic_compare_exchange_weak(&offer->unclaimed, &word,
                                         count == count_of(all) ? 0 : rest))
            return from_front ? (struct pieces){all.first, all.first + count}
                              : (struct pieces){all.end - count, all.end};
    }
    return (struct pieces){0, 0};
}

static bool copy_as_owner(const struct pash_copy_offer *offer, size_t at, size_t bytes)
{
    char *view = offer->is_symmetric ? pash_view(offer->home, offer->origin) : NULL;
    char *own = offer->at_owner + at;
    if (view) {
        memcpy(offer->is_put ? own : view + at, offer->is_put ? view + at : own, bytes);
        return true;
    }
    return offer->process_namespace && offer->process_namespace == own_process_namespace() &&
           copy_by_kernel(!offer->is_put, own, offer->process, offer->at_origin + at, bytes) == 0;
}

bool pash_joint_copy_take_share(struct pash_copy_offer *offer)
{
    /* A kernel's copy is as slow here as there, so it takes half, in one call. */
    const uint32_t half = (count_of(unpack(offer->unclaimed)) + 1) / 2;
    const size_t most = offer->is_symmetric ? 1 : pash_min(pash_max(half, 1), MOST_HELPED_AT_ONCE);
    const struct pieces own = claim(offer, false, (uint32_t)most);
    if (!count_of(own))
        return false;
    const size_t at = own.first * PIECE;
    pash_races_ignore();
    if (offer->help_failed ||
        !copy_as_owner(offer, at, pash_min(own.end * PIECE, offer->bytes) - at))
        offer->help_failed = true;
    pash_races_heed();
    /* Pairs with the load in await_owner. */
    offer->helped += count_of(own);
    return true;
}

static void describe(struct pash_copy_offer *offer, const struct pash_op *op, uintptr_t target)
{
    offer->is_put = op->kind == PASH_OP_PUT;
    offer->is_symmetric = pash_resolve(op->local, op->bytes, &offer->home) &&
                          offer->home.segment < PASH_SEGMENT_CONTROL &&
                          pash_segment_is_on(offer->home.segment, op->pe);
    offer->origin = pash_job.pe;
    offer->process = getpid();
    offer->process_namespace = own_process_namespace();
    offer->at_origin = (uintptr_t)op->local;
    offer->at_owner = (char *)target;
    offer->bytes = op->bytes;
    offer->helped = 0;
    offer->help_failed = false;
}

static void await_owner(const struct pash_copy_offer *offer, uint32_t pieces)
{
    struct pash_waiter waiter = PASH_WAITER(PASH_NO_PEER, NULL);
    while (offer->helped != pieces)
        pash_wait_step(&waiter);
    pash_wait_end(&waiter);
}

static int copy_as_origin(const struct pash_op *op, pid_t process, uintptr_t target, size_t from,
                          size_t to)
{
    return copy_by_kernel(op->kind == PASH_OP_PUT, (char *)op->local + from, process, target + from,
                          pash_min(to, op->bytes) - from);
}

int pash_joint_copy(const struct pash_op *op, pid_t process, uintptr_t target)
{
    struct pash_copy_offer *offer = &pash_control_of(op->pe)->copy_offer;
    /* On a crowded machine the owner might lose its core in the middle of a piece. */
    if (op->bytes < 2 * PIECE || op->bytes / PIECE >= UINT32_MAX / 4 || pash_job.crowded ||
        atomic_exchange(&offer->in_use, true))
        return copy_as_origin(op, process, target, 0, op->bytes);

    const uint32_t count = (uint32_t)((op->bytes - 1) / PIECE + 1);
    uint32_t own_end = 0;
    int error = 0;
    describe(offer, op, target);
    offer->unclaimed = count;
    for (struct pieces own = claim(offer, true, 1); count_of(own);) {
        if (!error)
            error = copy_as_origin(op, process, target, own.first * PIECE, own.end * PIECE);
        own_end = own.end;
        /* Few calls while nobody helps; else little enough that both end together. */
        const struct pieces left = unpack(offer->unclaimed);
        own = claim(offer, true, left.end == count ? 3 * own_end : count_of(left) / 5 + 1);
    }
    await_owner(offer, count - own_end);
    if (!error && offer->help_failed)
        error = copy_as_origin(op, process, target, own_end * PIECE, op->bytes);
    offer->in_use = false;
    return error;
}
