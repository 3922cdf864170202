#include "tools/oshrun/output.h"

#include "tools/oshrun/blocked.h"
#include "tools/oshrun/events.h"
#include "tools/oshrun/signals.h"
#include "util/error.h"
#include "util/helper_thread.h"
#include "util/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/uio.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 << 10,
    LONGEST_LINE = 16 << 20, /* a longer one is passed on in pieces */
    PROMPT_PAUSE_MS = 100,
    LINGER_MS = 200,
    /* More than a pipe holds: a stream that still has data then has a stray writer. */
    MOST_FINAL_READS = 32
};

struct stream {
    int descriptor;
    int target;
    struct pash_stream_style style;
    char *held; /* an unfinished line */
    size_t held_size;
    bool file_is_mid_line;
    int final_reads;
    struct stream *older;
};

/* Standard output or standard error. */
struct target {
    const struct stream *mid_line; /* whose unfinished line was written last */
    atomic_int error;
    size_t size;
    char pending[READ_SIZE];
};

static struct target targets[3];
static struct stream *volatile newest; /* keeps them all in reach until exit */
static struct stream *prompter;
static int poller = -1;
static int wake = -1;
static int done = -1;
static atomic_int open_streams;
static atomic_bool closing;
static atomic_bool hurried;
static atomic_int file_error;
static bool output_was_terminal;

/* Then any command would be dead, and say no more. */
static bool reader_is_gone(void)
{
    return targets[STDOUT_FILENO].error == EPIPE || targets[STDERR_FILENO].error == EPIPE;
}

static void write_all(int descriptor, const char *bytes, size_t size)
{
    struct target *const target = &targets[descriptor];
    struct pollfd room = {.fd = descriptor, .events = POLLOUT};

    while (size && !target->error && !reader_is_gone()) {
        const ssize_t written = write(descriptor, bytes, size);
        if (written >= 0) {
            bytes += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            (void)poll(&room, 1, -1);
        } else if (errno != EINTR) {
            target->error = errno;
            (void)kill(getpid(), SIGCHLD);
        }
    }
}

static void flush(int descriptor)
{
    write_all(descriptor, targets[descriptor].pending, targets[descriptor].size);
    targets[descriptor].size = 0;
}

static void append(int descriptor, const char *bytes, size_t size)
{
    struct target *const target = &targets[descriptor];

    if (size > sizeof target->pending - target->size)
        flush(descriptor);
    if (size > sizeof target->pending) {
        write_all(descriptor, bytes, size);
    } else {
        memcpy(target->pending + target->size, bytes, size);
        target->size += size;
    }
}

/* Valid until the next call. */
static const char *timestamp(void)
{
    static char text[32];
    const time_t now = time(NULL);
    struct tm local;

    return localtime_r(&now, &local) && strftime(text, sizeof text, "%FT%T ", &local) ? text : "";
}

/* In one write, since other PEs may append to the same file. */
static void write_to_file(struct stream *stream, const char *time, const char *label,
                          const char *text, size_t size)
{
    const bool starts_line = !stream->file_is_mid_line;
    const struct iovec parts[] = {{(char *)time, starts_line ? strlen(time) : 0},
                                  {(char *)label, starts_line ? strlen(label) : 0},
                                  {(char *)text, size}};
    const ssize_t written =
        TEMP_FAILURE_RETRY(writev(stream->style.file, parts, PASH_COUNT(parts)));

    stream->file_is_mid_line = text[size - 1] != '\n';
    if (written != (ssize_t)(parts[0].iov_len + parts[1].iov_len + size) && !file_error) {
        file_error = written < 0 ? errno : ENOSPC;
        (void)kill(getpid(), SIGCHLD);
    }
}

int pash_output_file_error(void)
{
    return file_error;
}

/* A line, or the start or the rest of one. */
static void emit(struct stream *stream, const char *text, size_t size)
{
    struct target *const target = &targets[stream->target];
    const char *const time = stream->style.timestamps ? timestamp() : "";
    const char *const label = stream->style.label ? stream->style.label : "";

    if (size && stream->style.mark)
        size = pash_events_extract(stream->style.mark, text, size);
    if (size && stream->style.file > 0)
        write_to_file(stream, time, label, text, size);
    if (!size || (stream->style.file > 0 && !stream->style.copies))
        return;
    if (target->mid_line && target->mid_line != stream)
        append(stream->target, "\n", 1);
    if ((*time || *label) && target->mid_line != stream) {
        append(stream->target, time, strlen(time));
        append(stream->target, label, strlen(label));
    }
    append(stream->target, text, size);
    target->mid_line = text[size - 1] == '\n' ? NULL : stream;
}

static void release_held(struct stream *stream)
{
    emit(stream, stream->held, stream->held_size);
    free(stream->held);
    stream->held = NULL;
    stream->held_size = 0;
    if (prompter == stream)
        prompter = NULL;
}

static void hold(struct stream *stream, const char *text, size_t size)
{
    char *const held = realloc(stream->held, stream->held_size + size);

    if (!held)
        pash_fatal_errno("hold a line of output", ENOMEM);
    memcpy(held + stream->held_size, text, size);
    stream->held = held;
    stream->held_size += size;
    if (text[size - 1] == '\n' || stream->held_size >= LONGEST_LINE)
        release_held(stream);
    else if (stream->style.prompts)
        prompter = stream;
}

static void take(struct stream *stream, const char *text, size_t size)
{
    while (size) {
        const char *const end = memchr(text, '\n', size);
        const size_t length = end ? (size_t)(end - text) + 1 : size;
        if (end && !stream->held)
            emit(stream, text, length);
        else
            hold(stream, text, length);
        text += length;
        size -= length;
    }
}

static void serve(struct stream *stream)
{
    static char bytes[READ_SIZE];
    const ssize_t size = TEMP_FAILURE_RETRY(read(stream->descriptor, bytes, sizeof bytes));

    take(stream, bytes, size > 0 ? (size_t)size : 0);
    const bool is_over = size <= 0 || (hurried && ++stream->final_reads > MOST_FINAL_READS);
    if (is_over)
        release_held(stream);
    flush(stream->target);
    if (is_over) {
        /* A child between fork and exec may hold a copy, which would keep it registered. */
        (void)epoll_ctl(poller, EPOLL_CTL_DEL, stream->descriptor, NULL);
        (void)close(stream->descriptor);
        open_streams--;
    }
}

static void *forward(void *unused)
{
    struct epoll_event ready[64];
    eventfd_t count;
    sigset_t unblocked;

    /* With `stty tostop`, a background job stops when it writes. */
    (void)sigemptyset(&unblocked);
    (void)sigaddset(&unblocked, SIGTTOU);
    (void)sigaddset(&unblocked, PASH_STALL_SIGNAL);
    (void)pthread_sigmask(SIG_UNBLOCK, &unblocked, NULL);
    while (!closing || open_streams) {
        const bool is_last_round = hurried;
        const int pause = is_last_round ? 0 : prompter ? PROMPT_PAUSE_MS : -1;
        const int ready_count = epoll_wait(poller, ready, PASH_COUNT(ready), pause);
        if (ready_count < 0 && errno != EINTR)
            pash_fatal_errno("wait for output", errno);
        if (ready_count == 0 && prompter) {
            const int target = prompter->target;
            release_held(prompter);
            flush(target);
        }
        if (ready_count == 0 && is_last_round)
            break;
        for (int i = 0; i < ready_count; i++)
            if (ready[i].data.ptr)
                serve(ready[i].data.ptr);
            else
                (void)eventfd_read(wake, &count);
    }
    /* oshrun's own last message starts a line. */
    if (targets[STDERR_FILENO].mid_line)
        write_all(STDERR_FILENO, "\n", 1);
    (void)eventfd_write(done, 1);
    (void)unused;
    pash_thread_park(); /* it may yet get PASH_STALL_SIGNAL */
}

static void watch(int descriptor, struct stream *stream)
{
    struct epoll_event readable = {.events = EPOLLIN, .data.ptr = stream};
    if (epoll_ctl(poller, EPOLL_CTL_ADD, descriptor, &readable) != 0)
        pash_fatal_errno("watch a PE's output", errno);
}

void pash_output_start(double timeout)
{
    if ((poller = epoll_create1(EPOLL_CLOEXEC)) < 0 || (wake = eventfd(0, EFD_CLOEXEC)) < 0 ||
        (done = eventfd(0, EFD_CLOEXEC)) < 0)
        pash_fatal_errno("prepare to forward output", errno);
    watch(wake, NULL);
    output_was_terminal = isatty(STDOUT_FILENO);
    pash_blocked_watch(pash_thread_start("oshrun-output", forward, NULL), timeout);
}

/* Behind a terminal, C buffers a PE's output by lines, as it would without oshrun. */
static bool open_terminal(int ends[2])
{
    char name[64];
    struct termios mode;

    ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    ends[1] = -1;
    if (ends[0] >= 0 && unlockpt(ends[0]) == 0 && ptsname_r(ends[0], name, sizeof name) == 0)
        ends[1] = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (ends[1] >= 0 && tcgetattr(ends[1], &mode) == 0) {
        cfmakeraw(&mode);
        if (tcsetattr(ends[1], TCSANOW, &mode) == 0)
            return true;
    }
    for (int i = 0; i < 2; i++)
        if (ends[i] >= 0)
            (void)close(ends[i]);
    return false;
}

int pash_output_add(int target, struct pash_stream_style style)
{
    struct stream *const stream = pash_calloc(1, sizeof *stream);
    int ends[2];

    if (!(style.is_terminal && open_terminal(ends)) && pipe2(ends, O_CLOEXEC) != 0)
        pash_fatal_errno("open a pipe for a PE's output", errno);
    *stream =
        (struct stream){.descriptor = ends[0], .target = target, .style = style, .older = newest};
    newest = stream;
    open_streams++;
    watch(ends[0], stream);
    return ends[1];
}

void pash_output_linger(void)
{
    struct pollfd finished = {.fd = done, .events = POLLIN};

    closing = true;
    (void)eventfd_write(wake, 1);
    (void)poll(&finished, 1, LINGER_MS);
}

static void fail_for(struct pash_roster *roster, int error)
{
    char reason[128];

    (void)snprintf(reason, sizeof reason, "output was lost: %s", strerror(error));
    pash_roster_fail(roster, EXIT_FAILURE, reason);
}

void pash_output_judge(struct pash_roster *roster)
{
    const int error = targets[STDOUT_FILENO].error;

    if (reader_is_gone()) {
        pash_roster_fail(roster, 128 + SIGPIPE, "");
    } else if (file_error) {
        fail_for(roster, file_error);
    } else if (error && !output_was_terminal && !roster->ending) {
        /* A disowned job outlives its terminal. Any other gets a moment to finish. */
        fail_for(roster, error);
        roster->lingers = true;
    }
}

/* Returns the signal that asked oshrun to end meanwhile, or 0. */
static int await_forwarding(int signals)
{
    struct pollfd wanted[] = {{.fd = done, .events = POLLIN}, {.fd = signals, .events = POLLIN}};
    int ending_signal = 0;

    closing = hurried = true;
    (void)eventfd_write(wake, 1);
    while (poll(wanted, PASH_COUNT(wanted), -1) < 0 || !wanted[0].revents) {
        const struct pash_signal received = pash_signals_next(signals);
        if (received.meaning == PASH_SIGNAL_END)
            ending_signal = received.number;
        else if (received.meaning == PASH_SIGNAL_SUSPEND)
            pash_signals_suspend(received);
    }
    return ending_signal;
}

void pash_output_finish(int signals, struct pash_roster *roster)
{
    struct pollfd output = {.fd = STDOUT_FILENO};
    const int ending_signal = await_forwarding(signals);

    pash_output_judge(roster);
    for (int target = STDOUT_FILENO; target <= STDERR_FILENO; target++)
        if (targets[target].error)
            fail_for(roster, targets[target].error);
    if (pash_blocked_gave_up()) {
        pash_warn("output was lost, since nothing was reading it");
        if (ending_signal)
            pash_roster_fail(roster, 128 + ending_signal, "");
        pash_roster_fail(roster, PASH_STATUS_TIMED_OUT, PASH_TIMED_OUT_REASON);
    }
    /* A lone PE writes by itself, and its death in `oshrun ... | head` is no news. */
    if (roster->status == 128 + SIGPIPE && poll(&output, 1, 0) > 0)
        roster->reason[0] = '\0';
}
