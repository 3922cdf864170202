#include "diag/diag.h"

#include "core/ops/route.h"
#include "diag/board.h"
#include "diag/crash.h"
#include "diag/headroom.h"
#include "diag/loans.h"
#include "diag/matching.h"
#include "diag/objects.h"
#include "diag/profile.h"
#include "diag/psync.h"
#include "diag/quick.h"
#include "diag/stall.h"
#include "diag/standstill.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/settings.h"

#include <errno.h>

bool pash_diag_on;
struct pash_quick pash_quick;

static uint64_t finalizes;
static uint64_t resumed_at;
static uint64_t elapsed; /* between inits and their finalizes */

void pash_diag_prepare(void)
{
    pash_headroom_check();
    if (pash_settings.backtrace)
        pash_crash_start();
    if (pash_settings.check)
        pash_helpers_begin();
}

static void close_quick_way(void)
{
    pash_quick = (struct pash_quick){0, 0, 0};
}

void pash_diag_start(void)
{
    pash_helpers_end();
    pash_board = pash_board_reserve(sizeof(struct pash_board));
    pash_callers_start();
    (void)pash_caller();
    if (pash_settings.check) {
        pash_messages_on_site(pash_describe_site);
        pash_psync_start();
        pash_matching_start();
        pash_contexts.on_quiet = pash_loans_close;
    }
    if (pash_settings.profile && pash_job.pe == 0)
        pash_profile_check_path();
    if (pash_settings.profile)
        pash_counts_start();
    pash_diag_on = pash_settings.check || pash_settings.profile;
    /* The child of a fork is no PE. */
    if (pash_diag_on && pthread_atfork(NULL, NULL, close_quick_way) != 0)
        pash_fatal_errno("register a fork handler", ENOMEM);
    pash_stall_start();
}

void pash_diag_resume(void)
{
    struct pash_caller *caller = pash_caller();

    pash_stall_set_open(true);
    if (pash_diag_on && !pash_settings.delay.is_set &&
        pash_segments[PASH_SEGMENT_HEAP].size >= PASH_QUICK_LEAST_SEGMENT &&
        pash_segments[PASH_SEGMENT_STATIC].size >= PASH_QUICK_LEAST_SEGMENT) {
        pash_quick.rma_pes = (unsigned)pash_job.npes;
        pash_quick.atomic_pes = pash_job.native_atomics ? 0 : pash_quick.rma_pes;
        pash_quick.tally_pes = pash_settings.check ? 0 : pash_quick.atomic_pes;
    }
    if (pash_settings.profile)
        pash_counts_skip_waiting(caller);
    resumed_at = pash_now();
}

void pash_diag_finish(void)
{
    pash_stall_set_open(false);
    close_quick_way();
    finalizes++;
    elapsed += pash_now() - resumed_at;
    if (pash_settings.profile)
        pash_counts_add_waiting(pash_caller());
    if (pash_settings.check) {
        pash_objects_report_left(finalizes);
        pash_bounds_epoch++;
    }
    if (pash_settings.profile)
        pash_profile_finish(finalizes, elapsed);
}

void pash_diag_enter(void)
{
    struct pash_caller *caller = pash_caller();
    if (caller->depth++ > 0)
        return;
    caller->calls++;
    if (pash_settings.profile)
        pash_counts_enter(caller);
}

void pash_diag_leave(void)
{
    struct pash_caller *caller = pash_caller();
    if (--caller->depth > 0)
        return;
    caller->group = NULL;
    if (caller->psync)
        pash_psync_give_back();
    if (pash_settings.profile)
        pash_counts_leave(caller->counts);
}

void pash_diag_context(const struct pash_ctx *ctx)
{
    if (ctx->is_private && pash_settings.check && !pthread_equal(ctx->creator, pthread_self())) {
        char at[PASH_POSITION_SIZE];
        const uintptr_t handle = pash_handle_of(&ctx->slot);
        pash_fatal("the context %p is private to another thread, which made it%s; use it only "
                   "there, or make it without SHMEM_CTX_PRIVATE",
                   (void *)handle, pash_at_call(pash_object_site(PASH_CONTEXT, handle), at));
    }
}

static size_t span_of(const struct pash_op *op, bool is_remote)
{
    if (!(op->flags & PASH_OP_STRIDED))
        return op->bytes;
    return (op->blocks - 1) * (is_remote ? op->remote_stride : op->local_stride) + op->bytes;
}

/* This PE's own copy, be it on a device. NULL for a region, whose slices check their own bounds. */
static const char *own_copy(struct pash_address address)
{
    if (address.segment < PASH_FIXED_SEGMENTS)
        return pash_view(address, pash_job.pe);
    struct pash_team_segment space;
    return pash_added_segments.describe(address.segment, &space) ? space.base + address.offset
                                                                 : NULL;
}

static void check_operation(const struct pash_ctx *ctx, const struct pash_op *op,
                            enum pash_lending lending)
{
    const bool is_put = op->kind == PASH_OP_PUT;
    const bool reads = op->kind == PASH_OP_ATOMIC ? op->amo == PASH_AMO_READ : !is_put;
    const char *remote = own_copy(op->remote);
    const char *local = op->local;

    pash_diag_context(ctx);
    if (remote)
        pash_bounds_check(reads ? "source" : "dest", remote, span_of(op, true));
    if (local)
        pash_bounds_check(op->kind == PASH_OP_ATOMIC ? "fetch"
                          : is_put                   ? "source"
                                                     : "dest",
                          local, span_of(op, false));
    if (op->flags & PASH_OP_SIGNAL)
        pash_bounds_check("sig_addr", own_copy(op->signal), sizeof(uint64_t));

    /* A put to oneself may overwrite its own source. */
    const bool may_overlap =
        op->pe == pash_job.pe && (!remote || ((uintptr_t)remote < (uintptr_t)local + op->bytes &&
                                              (uintptr_t)local < (uintptr_t)remote + op->bytes));
    /* Releasing a region also completes the puts from it. */
    if (is_put && lending != PASH_BLOCKS && !may_overlap &&
        !pash_added_segments.hold_alone(local, op->bytes))
        pash_loan_open(ctx, op, lending == PASH_UNTIL_REQUEST ? op->completion : NULL);
}

static enum pash_habit habit_of(const struct pash_op *op, enum pash_lending lending)
{
    if (op->kind == PASH_OP_PUT || !op->local)
        return PASH_HABIT_WRITE;
    if (lending != PASH_BLOCKS)
        return PASH_HABIT_OTHER;
    return op->kind == PASH_OP_GET ? PASH_HABIT_BLOCKING_GET : PASH_HABIT_BLOCKING_FETCH;
}

void pash_diag_operation(const struct pash_ctx *ctx, const struct pash_op *op,
                         enum pash_lending lending)
{
    if (pash_settings.check)
        check_operation(ctx, op, lending);
    if (pash_settings.profile)
        pash_counts_message(pash_caller()->counts, habit_of(op, lending), op->pe,
                            op->flags & PASH_OP_STRIDED ? op->bytes * op->blocks : op->bytes);
}

void pash_diag_request_done(const struct pash_completion *completion)
{
    pash_loans_close_request(completion);
}

void pash_diag_range(const char *what, const volatile void *address, size_t bytes)
{
    if (pash_settings.check)
        pash_bounds_check(what, address, bytes);
}

void pash_diag_buffers(const void *dest, size_t dest_span, const void *source, size_t source_span)
{
    pash_diag_range("dest", dest, dest_span);
    pash_diag_range("source", source, source_span);
    if (pash_settings.profile)
        pash_counts_contribution(pash_caller()->counts, source_span);
}

struct pash_address pash_diag_psync(const struct pash_pe_set *members, struct pash_address psync)
{
    return pash_settings.check ? pash_psync_take(members, psync) : psync;
}

void pash_diag_object(enum pash_object kind, uintptr_t key)
{
    if (pash_settings.check)
        pash_object_note(kind, key);
}
