#include "diag/trace/clocks.h"

#include "core/progress/wait.h"
#include "diag/remote.h"
#include "util/clock.h"
#include "util/error.h"

#include <sys/stat.h>

enum { ROUND_TRIPS = 24 };

struct words {
    _Atomic uint64_t question; /* PE 0 sets a new number */
    _Atomic uint64_t answer;   /* on PE 0: the time of whoever was asked */
    _Atomic uint64_t releases;
    uint64_t time_namespace;
};

/* The initializing or finalizing thread's. */
static struct {
    struct pash_address words;
    uint64_t question; /* the last that was asked, or answered */
    uint64_t releases;
    struct pash_clock *clocks;
} state;

#define WORD(field) PASH_FIELD_AT(state.words, struct words, field)

void pash_clocks_start(void)
{
    struct stat status;

    state.words = pash_remote_reserve(sizeof(struct words));
    struct words *own = pash_view(state.words, pash_job.pe);
    own->time_namespace = stat("/proc/self/ns/time", &status) == 0 ? status.st_ino : 0;
}

/* The shortest trip leaves least doubt of when the other clock was read. */
static struct pash_clock_reading read_clock(int pe)
{
    struct words *own = pash_view(state.words, 0);
    struct pash_clock_reading best = {.error = UINT64_MAX};

    for (int trip = 0; trip < ROUND_TRIPS; trip++) {
        struct pash_waiter waiter = PASH_WAITER(PASH_NO_PEER, NULL);
        own->answer = 0;
        const uint64_t sent = pash_now();
        pash_notify(pash_contexts.of_library, pe, WORD(question), PASH_AMO_SET, ++state.question);
        while (!own->answer)
            pash_wait_step(&waiter);
        const uint64_t half = (pash_now() - sent) / 2;
        pash_wait_end(&waiter);
        if (half < best.error)
            best = (struct pash_clock_reading){own->answer, sent + half, half};
    }
    return best;
}

static bool share_a_clock(int pe, int leader)
{
    uint64_t namespaces[2];
    pash_remote_read(pe, &namespaces[0], WORD(time_namespace), sizeof *namespaces);
    pash_remote_read(leader, &namespaces[1], WORD(time_namespace), sizeof *namespaces);
    return namespaces[0] == namespaces[1];
}

const struct pash_clock *pash_clocks_measure(void)
{
    const bool is_first = !state.clocks;
    const uint64_t now = pash_now();

    if (is_first)
        state.clocks = pash_calloc((size_t)pash_job.npes, sizeof *state.clocks);
    for (int pe = 0; pe < pash_job.npes; pe++) {
        const int leader = pash_job.host_leaders[pash_job.peers[pe].host];
        struct pash_clock *clock = &state.clocks[pe];

        if (pe == 0)
            clock->last = (struct pash_clock_reading){now, now, 0};
        else if (pe != leader && share_a_clock(pe, leader))
            clock->last = state.clocks[leader].last;
        else
            clock->last = read_clock(pe);
        if (is_first)
            clock->first = clock->last;
    }
    return state.clocks;
}

void pash_clocks_release(void)
{
    state.releases++;
    for (int pe = 1; pe < pash_job.npes; pe++)
        pash_notify(pash_contexts.of_library, pe, WORD(releases), PASH_AMO_SET, state.releases);
}

void pash_clocks_answer(void)
{
    const struct words *own = pash_view(state.words, pash_job.pe);
    struct pash_waiter waiter = PASH_WAITER(PASH_NO_PEER, NULL);

    for (state.releases++; own->releases < state.releases;) {
        if (own->question == state.question) {
            pash_wait_step(&waiter);
            continue;
        }
        state.question = own->question;
        pash_notify(pash_contexts.of_library, 0, WORD(answer), PASH_AMO_SET, pash_now());
        pash_wait_end(&waiter);
    }
    pash_wait_end(&waiter);
}
