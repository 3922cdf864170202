#include "core/relay.h"

#include "core/control.h"
#include "core/job.h"
#include "core/service.h"
#include "core/wait.h"
#include "transports/shm/apply.h"

/* Each change of state releases what its maker wrote to the mailbox, and the next one acquires it.
 */
enum { EMPTY, FILLING, POSTED, SERVING, SERVED };

static bool advance(struct pash_mailbox *mailbox, uint32_t from, uint32_t to)
{
    return atomic_load_explicit(&mailbox->state, memory_order_relaxed) == from &&
           atomic_compare_exchange_strong(&mailbox->state, &from, to);
}

static void await_and_advance(struct pash_mailbox *mailbox, uint32_t from, uint32_t to)
{
    struct pash_waiter waiter = PASH_WAITER(PASH_NO_PEER, NULL);
    while (!advance(mailbox, from, to))
        pash_wait_step(&waiter);
    pash_wait_end(&waiter);
}

/* `part` is strided, but for an atomic, and its blocks fit the mailbox when packed. */
static void relay_part(const struct pash_op *part)
{
    struct pash_mailbox *mailbox = &pash_control_of(part->pe)->mailbox;

    await_and_advance(mailbox, EMPTY, FILLING);
    mailbox->op = *part;
    if (part->kind == PASH_OP_PUT)
        pash_copy_strided(mailbox->data, part->bytes, part->local, part->local_stride, part->bytes,
                          part->blocks);
    atomic_store(&mailbox->state, POSTED);
    pash_service_wake(part->pe);

    await_and_advance(mailbox, SERVED, FILLING);
    if (part->kind == PASH_OP_GET)
        pash_copy_strided(part->local, part->local_stride, mailbox->data, part->bytes, part->bytes,
                          part->blocks);
    else if (part->kind == PASH_OP_ATOMIC && part->local)
        pash_copy(part->local, mailbox->data, part->bytes);
    atomic_store(&mailbox->state, EMPTY);
}

void pash_relay(const struct pash_op *op)
{
    if (op->kind == PASH_OP_ATOMIC) {
        relay_part(op);
        return;
    }
    const size_t room = sizeof((struct pash_mailbox *)NULL)->data;
    const bool strided = op->flags & PASH_OP_STRIDED;
    const size_t blocks = strided ? op->blocks : 1;
    struct pash_op part = *op;

    part.flags = PASH_OP_STRIDED;
    part.remote_stride = strided ? op->remote_stride : 0;
    part.local_stride = strided ? op->local_stride : 0;
    for (size_t block = 0; block < blocks; block += part.blocks) {
        part.blocks = pash_min(blocks - block, pash_max(room / op->bytes, 1));
        for (size_t done = 0; done < op->bytes; done += part.bytes) {
            part.bytes = pash_min(op->bytes - done, room);
            part.remote = pash_address_add(op->remote, block * part.remote_stride + done);
            part.local = (char *)op->local + block * part.local_stride + done;
            relay_part(&part);
        }
    }
}

void pash_relay_serve(void)
{
    struct pash_mailbox *mailbox = &pash_own_control()->mailbox;
    if (!advance(mailbox, POSTED, SERVING))
        return;
    struct pash_op op = mailbox->op;
    op.local = mailbox->data;
    if (op.kind != PASH_OP_ATOMIC)
        op.local_stride = op.bytes;
    pash_apply(&op, pash_view(op.remote, pash_job.pe));
    atomic_store(&mailbox->state, SERVED);
}
