#include "diag/diag.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

bool pash_diag_on;

void pash_diag_prepare(void) {}
void pash_diag_start(void) {}
void pash_diag_resume(void) {}
void pash_diag_finish(void) {}
void pash_diag_enter(void) {}
void pash_diag_leave(void) {}
void pash_diag_operation(const struct pash_ctx *ctx, const struct pash_op *op,
                         enum pash_lending lending)
{
}
void pash_diag_request_done(const struct pash_completion *completion) {}
void pash_diag_context(const struct pash_ctx *ctx) {}
void pash_diag_range(const char *what, const volatile void *address, size_t bytes) {}
void pash_diag_buffers(const void *dest, size_t dest_span, const void *source, size_t source_span)
{
}
struct pash_address pash_diag_psync(const struct pash_pe_set *members, struct pash_address psync)
{
    return psync;
}
void pash_diag_object(enum pash_object kind, uintptr_t key) {}
