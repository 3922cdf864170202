/* At a finalize each PE leaves its timeline in library memory, and PE 0 writes them in turn. */
#include "diag/trace/trace.h"

#include "core/memory/library_memory.h"
#include "diag/events.h"
#include "diag/output_file.h"
#include "diag/remote.h"
#include "diag/trace/json.h"
#include "util/error.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A PE's spans must fit in its library memory. */
enum { MOST_SPANS = 512 * 1024, LEAST_PER_PE = 4 * PASH_TRACE_OVERHEAD };

struct summary {
    _Atomic uint64_t ready; /* the number of the finalize */
    size_t span_count;
    size_t label_count;
    uint64_t dropped;
    struct pash_address lists; /* the spans, then the labels */
};

static const struct pash_output_kind kind = {"trace", "SHMEM_TRACE"};

/* The initializing or finalizing thread's. */
static struct {
    struct pash_address summary;
    uint64_t finalizes;
    size_t bytes_per_pe;
    char *path;
} run;

static void start(void)
{
    const size_t size = pash_settings.trace_size.value;
    const size_t npes = (size_t)pash_job.npes;

    if (size < npes * LEAST_PER_PE)
        pash_fatal(
            "a trace of %zu PEs does not fit in %zu bytes; raise SHMEM_TRACE_SIZE to %zu or more",
            npes, size, npes * LEAST_PER_PE);
    if (pash_job.pe == 0)
        run.path = pash_output_path(&kind, pash_settings.trace);
    run.bytes_per_pe = (size - PASH_TRACE_OVERHEAD) / npes;
    run.summary = pash_remote_reserve(sizeof(struct summary));
    pash_clocks_start();
    pash_spans_start(pash_min(run.bytes_per_pe / PASH_TRACE_LEAST_SPAN, MOST_SPANS));
}

static void init(void)
{
    if (run.finalizes == 0 && pash_job.pe == 0) {
        (void)pash_clocks_measure();
        pash_clocks_release();
    } else if (run.finalizes == 0) {
        pash_clocks_answer();
    }
    pash_spans_skip_waiting();
}

/* There is always a span, if only that of the finalize. */
static void share(struct summary *own)
{
    const struct pash_timeline *timeline = pash_spans_timeline();
    const size_t span_bytes = timeline->span_count * sizeof *timeline->spans;
    const size_t label_bytes = timeline->label_count * sizeof *timeline->labels;

    own->span_count = timeline->span_count;
    own->label_count = timeline->label_count;
    own->dropped = timeline->dropped;
    own->lists = pash_remote_reserve(span_bytes + label_bytes);
    char *to = pash_view(own->lists, pash_job.pe);
    memcpy(to, timeline->spans, span_bytes);
    memcpy(to + span_bytes, timeline->labels, label_bytes);
    /* Pairs with the atomic read in pash_remote_await. */
    own->ready = ++run.finalizes;
}

static void write_timeline_of(struct pash_trace_writer *writer, int pe)
{
    struct summary theirs;

    pash_remote_await(pe, PASH_FIELD_AT(run.summary, struct summary, ready), run.finalizes);
    pash_remote_read(pe, &theirs, run.summary, sizeof theirs);
    const size_t span_bytes = theirs.span_count * sizeof(struct pash_span);
    const size_t bytes = span_bytes + theirs.label_count * sizeof(struct pash_span_label);
    struct pash_span *spans = pash_calloc(1, bytes);
    pash_remote_read(pe, spans, theirs.lists, bytes);
    pash_trace_write_pe(writer, pe,
                        &(struct pash_timeline){spans, theirs.span_count,
                                                (void *)(spans + theirs.span_count),
                                                theirs.label_count, theirs.dropped});
    free(spans);
}

static void write_all(void *subject, FILE *out)
{
    struct pash_trace_writer *writer = subject;

    writer->out = out;
    for (int pe = 0; pe < pash_job.npes; pe++)
        write_timeline_of(writer, pe);
    pash_trace_write_end(writer);
}

static void publish(void)
{
    struct pash_trace_writer writer = {.bytes_per_pe = run.bytes_per_pe,
                                       .clocks = pash_clocks_measure()};

    if (!pash_output_write(&kind, run.path, write_all, &writer))
        return;
    pash_report("wrote %s, a trace of %" PRIu64 " events", run.path, writer.written);
    if (writer.dropped)
        pash_report("the trace is full, and %" PRIu64 " later events were dropped; %s",
                    writer.dropped,
                    run.bytes_per_pe / PASH_TRACE_LEAST_SPAN < MOST_SPANS
                        ? "raise SHMEM_TRACE_SIZE, or trace a shorter run"
                        : "trace a shorter run");
}

static void finalize(void)
{
    struct summary *own = pash_view(run.summary, pash_job.pe);

    share(own);
    if (pash_job.pe == 0) {
        publish();
        pash_clocks_release();
    } else {
        pash_clocks_answer();
    }
    pash_library_free(own->lists);
}

void pash_trace_listen_first(void)
{
    pash_spans_listen();
}

void pash_trace_listen_last(void)
{
    PASH_LISTEN(start, start);
    PASH_LISTEN(init, init);
    PASH_LISTEN(finalize, finalize);
}
