#include "pmi/client.h"

#include "util/clock.h"
#include "util/error.h"

#include <stdlib.h>
#include <unistd.h>

struct pash_pmi_state pash_pmi_state;

void pash_pmi_launcher_lost(void)
{
    /* Not pash_fatal, which would turn to the launcher. */
    if (atomic_exchange(&pash_pmi_state.leaving, true))
        return;
    pash_note("the launcher is gone, so this PE ends");
    _exit(EXIT_FAILURE);
}

void pash_pmi_await_verdict(void)
{
    const uint64_t deadline = pash_now() + 2 * PASH_SECOND;
    while (pash_now() < deadline)
        pash_sleep(100 * PASH_MILLISECOND);
}
