#include "tools/oshrun/supervisor.h"

#include "pmi/pmi1_server.h"
#include "pmi/server.h"
#include "tools/oshrun/arrivals.h"
#include "tools/oshrun/binding.h"
#include "tools/oshrun/cleanup.h"
#include "tools/oshrun/deadline.h"
#include "tools/oshrun/environment.h"
#include "tools/oshrun/events.h"
#include "tools/oshrun/input.h"
#include "tools/oshrun/launchers.h"
#include "tools/oshrun/output.h"
#include "tools/oshrun/own_place.h"
#include "tools/oshrun/pe_sockets.h"
#include "tools/oshrun/process.h"
#include "tools/oshrun/shared_input.h"
#include "tools/oshrun/signals.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* In seconds. A job that must end is gone within one. */
#define TIME_TO_EXIT 0.3          /* for PEs that are leaving by themselves, before SIGTERM */
#define TIME_TO_FLUSH 0.2         /* likewise */
#define TIME_TO_HANDLE_SIGNAL 0.5 /* before SIGKILL */
#define TIME_FOR_WRAPPER 0.3      /* to pass on the status of a PE that has vanished */
#define TIME_TO_REPORT 2.5
#define TIME_FOR_LAUNCHER 1.5

enum timer { TIMEOUT, REPORT_OVERDUE, LOOK_FOR_VANISHED, TERMINATE, KILL, TIMERS };

struct supervisor {
    const struct pash_options *options;
    int size;
    int first; /* our children are ranks `first` to `first + count - 1` */
    int count;
    int local_first; /* where they stand among this host's PEs */
    int local_count;

    struct pash_process *children;
    int started;
    int running;
    struct pash_roster roster;
    uint64_t timers[TIMERS];
    bool is_stopping;   /* the end is under way */
    bool has_signalled; /* so further deaths are our doing */
    bool is_paused;
    pid_t launcher; /* our parent, when it is one */
    /* On hearing of a failure, the first oshrun ends the job, so the PE's output goes ahead. */
    struct pash_event *last_words;
    size_t last_word_count;
    int signals;
    int events;
    int pe_sockets;
    int pmi1; /* -1 where the launcher is the server */
};

static void post(int rank, enum pash_event_kind kind, int value)
{
    const struct pash_event event = pash_event_here(rank, kind, value);
    pash_events_post(&event);
}

static void on_connection(int rank, bool connected)
{
    post(rank, PASH_EVENT_CONNECTED, connected);
}

static void on_abort(int rank, int status)
{
    post(rank, PASH_EVENT_ABORTED, status);
}

static void report_binding(int rank, hwloc_const_bitmap_t cpus)
{
    char list[512] = "";

    if (cpus)
        (void)hwloc_bitmap_list_snprintf(list, sizeof list, cpus);
    pash_note("PE %d on %s is %s%s", rank, pash_host_name(),
              cpus ? "bound to CPUs " : "not bound by oshrun", list);
}

static void add_variable(const char *assignment, void *environment)
{
    pash_environment_put(environment, assignment);
}

static bool has_listener(const struct supervisor *self)
{
    return self->options->as_pe && strcmp(self->options->as_pe, PASH_NO_MARK) != 0;
}

static void connect_input(const struct supervisor *self, int rank, struct pash_process_plan *plan)
{
    const int reader = self->options->redirection.reader;

    plan->takes_input = reader == rank || reader == PASH_INPUT_ALL;
    plan->input = -1;
    if (reader == rank && has_listener(self))
        plan->input = pash_input_relay(rank);
    else if (reader == PASH_INPUT_ALL && !self->options->as_pe)
        plan->input = pash_shared_input_add();
}

static void connect_output(const struct supervisor *self, int rank, struct pash_process_plan *plan)
{
    const struct pash_options *const options = self->options;
    const struct pash_redirection *const wanted = &options->redirection;
    /* A lone PE has no other's lines to cut into, and a debugger gets the real terminal. */
    const bool is_direct = self->size == 1 && !options->as_pe && !wanted->label &&
                           !wanted->timestamps && !wanted->files[0] && !wanted->files[1];
    struct pash_stream_style style = {.label =
                                          pash_redirection_expand(wanted->label, rank, self->size),
                                      .timestamps = wanted->timestamps,
                                      .copies = wanted->copies};

    plan->output = plan->errors = -1;
    if (!is_direct && !wanted->merges) {
        style.file = pash_redirection_open(wanted, STDERR_FILENO, rank, self->size);
        plan->errors = pash_output_add(STDERR_FILENO, style);
    }
    if (!is_direct) {
        /* Not because mpirun gives us a terminal: there, any signal can cut a write short. */
        style.is_terminal = options->interactive || (!options->as_pe && isatty(STDOUT_FILENO));
        style.prompts = rank == (wanted->reader > 0 ? wanted->reader : 0) && style.is_terminal;
        style.file = pash_redirection_open(wanted, STDOUT_FILENO, rank, self->size);
        plan->output = pash_output_add(STDOUT_FILENO, style);
    }
    /* One pipe for both keeps their order. */
    if (wanted->merges &&
        (plan->errors = fcntl(is_direct ? STDOUT_FILENO : plan->output, F_DUPFD_CLOEXEC, 0)) < 0)
        pash_fatal_errno("merge a PE's errors with its output", errno);
}

static void start_pe(struct supervisor *self, int index)
{
    const struct pash_options *const options = self->options;
    const int rank = self->first + index;
    const struct pash_program *const program = pash_options_program(options, rank);
    struct pash_words environment = pash_environment_of(options, program);
    char *const supervisor = pash_pe_sockets_variable(rank, self->size);

    pash_environment_put(&environment, supervisor);
    pash_environment_put_place(&environment, rank, self->size, self->local_first + index,
                               self->local_count);
    struct pash_process_plan plan = {.command = program->command.items,
                                     .directory = program->directory,
                                     .cpus = pash_binding_cpus(options, environment.items, rank,
                                                               self->local_first + index,
                                                               self->local_count)};
    if (!options->as_pe) {
        pash_server_admit(rank, add_variable, &environment);
        plan.socket = pash_pmi1_server_admit(rank, (int)(program - options->programs), add_variable,
                                             &environment);
    }
    plan.environment = environment.items;
    connect_input(self, rank, &plan);
    connect_output(self, rank, &plan);
    if (options->report_bindings)
        report_binding(rank, plan.cpus);

    if (has_listener(self))
        post(rank, PASH_EVENT_ARRIVED, pash_machine_number());
    post(rank, PASH_EVENT_STARTED,
         pash_environment_number((const char *const[]){"SLURM_STEP_ID", NULL}));
    self->children[index] = pash_process_start(&plan);
    self->started++;
    self->running++;
    hwloc_bitmap_free(plan.cpus);
    pash_words_free(&environment);
    free(supervisor);
}

static void signal_all(const struct supervisor *self, int number, bool from_terminal)
{
    for (int i = 0; i < self->count; i++)
        if (self->children[i].has_group || !from_terminal)
            pash_process_signal(&self->children[i], number);
}

/* To the PEs themselves, since such a signal would kill a wrapper. */
static void pass_on(const struct supervisor *self, int number)
{
    /* Slurm signals every process of a step itself. */
    if (self->options->as_pe && pash_launcher_is(self->options, PASH_LAUNCHER_SRUN))
        return;
    for (int i = 0; i < self->count; i++) {
        const pid_t pe = pash_pe_sockets_pid(self->first + i);
        if (pe || self->children[i].pid)
            (void)kill(pe ? pe : self->children[i].pid, number);
    }
}

static void terminate(struct supervisor *self, int number, bool from_terminal)
{
    if (self->has_signalled)
        return;
    self->is_stopping = self->has_signalled = true;
    pash_pe_sockets_flush(TIME_TO_FLUSH);
    signal_all(self, number, from_terminal);
    signal_all(self, SIGCONT, false);
    self->timers[KILL] = pash_deadline_in(TIME_TO_HANDLE_SIGNAL);
}

static void ask_for_report(struct supervisor *self, bool timed_out)
{
    if (self->options->as_pe) {
        if (self->first == 0 && !pash_pe_sockets_ask_for_report(0, timed_out))
            post(0, PASH_EVENT_NO_REPORT, timed_out);
    } else if (!pash_roster_can_report(&self->roster) ||
               !pash_pe_sockets_ask_for_report(0, timed_out)) {
        pash_roster_report(&self->roster, timed_out);
    } else if (timed_out) {
        self->timers[REPORT_OVERDUE] = pash_deadline_in(TIME_TO_REPORT);
    }
}

static void end_on_signal(struct supervisor *self, struct pash_signal received)
{
    pash_roster_end_on_signal(&self->roster, received.number);
    terminate(self, received.number, received.from_terminal);
}

/* From the first oshrun, before a launcher that kills at once is told to end the job. */
static bool is_order_to_flush(const struct supervisor *self, int number)
{
    return has_listener(self) &&
           number == (pash_launcher_is(self->options, PASH_LAUNCHER_SRUN) ? SIGWINCH : SIGURG);
}

static void answer_signals(struct supervisor *self)
{
    struct pash_signal received;

    while ((received = pash_signals_next(self->signals)).meaning != PASH_SIGNAL_NONE)
        if (received.meaning == PASH_SIGNAL_END) {
            end_on_signal(self, received);
        } else if (is_order_to_flush(self, received.number)) {
            pash_pe_sockets_flush(TIME_TO_FLUSH);
            post(self->first, PASH_EVENT_FLUSHED, 0);
        } else if (received.meaning == PASH_SIGNAL_PASS_ON) {
            pass_on(self, received.number);
        } else if (received.meaning == PASH_SIGNAL_PAUSE ||
                   (received.meaning == PASH_SIGNAL_REPORT && self->is_paused)) {
            self->is_paused = received.meaning == PASH_SIGNAL_PAUSE;
            signal_all(self, self->is_paused ? SIGSTOP : SIGCONT, false);
        } else if (received.meaning == PASH_SIGNAL_REPORT) {
            ask_for_report(self, false);
        } else if (received.meaning == PASH_SIGNAL_SUSPEND) {
            signal_all(self, SIGSTOP, false);
            pash_signals_suspend(received);
            signal_all(self, SIGCONT, false);
        }
    if (self->launcher && getppid() != self->launcher)
        end_on_signal(self, (struct pash_signal){.number = SIGTERM});
}

static void reap(struct supervisor *self)
{
    int status = 0;
    pid_t pid;

    while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
        for (int i = 0; i < self->count; i++) {
            if (self->children[i].pid != pid)
                continue;
            self->children[i].pid = 0;
            self->running--;
            pash_pe_sockets_serve(); /* its last words come first */
            pash_pmi1_server_serve();
            const int failure = pash_process_explain_failure(pid);
            if (!self->has_signalled)
                post(self->first + i, failure ? PASH_EVENT_NOT_STARTED : PASH_EVENT_EXITED,
                     failure ? failure : status);
        }
}

static void look_for_vanished(const struct supervisor *self)
{
    for (int i = 0; i < self->count; i++) {
        const int rank = self->first + i;
        const enum pash_stage stage = self->roster.pes[rank].stage;
        if (self->children[i].pid && !pash_pe_sockets_pid(rank) &&
            (stage == PASH_STAGE_IN_INIT || stage == PASH_STAGE_ACTIVE))
            post(rank, PASH_EVENT_VANISHED, 0);
    }
}

static bool is_last_word(const struct pash_event *event)
{
    return event->kind == PASH_EVENT_EXITED || event->kind == PASH_EVENT_NOT_STARTED ||
           event->kind == PASH_EVENT_ABORTED || event->kind == PASH_EVENT_VANISHED;
}

static void judge_events(struct supervisor *self)
{
    struct pash_event event;

    while (pash_events_take(&event)) {
        pash_roster_apply(&self->roster, &event);
        if (event.kind == PASH_EVENT_JOINED || (event.kind == PASH_EVENT_EXITED && !event.value))
            pash_cleanup_dismiss();
        if (!has_listener(self)) {
            if (event.kind == PASH_EVENT_NO_REPORT)
                pash_roster_report(&self->roster, event.value);
        } else if (is_last_word(&event)) {
            self->last_words =
                pash_grow(self->last_words, self->last_word_count, sizeof *self->last_words);
            self->last_words[self->last_word_count++] = event;
        } else {
            pash_events_send(self->options->as_pe, &event);
        }
    }
}

static void stop_if_ending(struct supervisor *self)
{
    const struct pash_roster *const roster = &self->roster;

    if (!roster->ending)
        return;
    if (!self->is_stopping)
        self->timers[TERMINATE] = pash_deadline_in(TIME_TO_EXIT);
    self->is_stopping = true;
    /* A PE that aborts has yet to flush its streams. */
    if (!roster->lingers &&
        (roster->culprit < 0 || !self->children[roster->culprit - self->first].pid))
        terminate(self, SIGTERM, false);
}

static void answer_timers(struct supervisor *self)
{
    /* Alone, a PE keeps nobody waiting, and a debugger may run it again. */
    if (pash_pe_sockets_lost_one() && self->size > 1 && !self->timers[LOOK_FOR_VANISHED])
        self->timers[LOOK_FOR_VANISHED] = pash_deadline_in(TIME_FOR_WRAPPER);
    if (pash_deadline_take(&self->timers[LOOK_FOR_VANISHED]))
        look_for_vanished(self);
    if (pash_deadline_take(&self->timers[TIMEOUT]))
        ask_for_report(self, true);
    if (pash_deadline_take(&self->timers[REPORT_OVERDUE]))
        pash_roster_report(&self->roster, true);
    if (pash_deadline_take(&self->timers[TERMINATE]))
        terminate(self, SIGTERM, false);
    if (pash_deadline_take(&self->timers[KILL]))
        signal_all(self, SIGKILL, false);
}

static void attend(struct supervisor *self)
{
    answer_signals(self);
    pash_pe_sockets_serve();
    pash_pmi1_server_serve();
    reap(self);
    judge_events(self);
    pash_output_judge(&self->roster);
    answer_timers(self);
    stop_if_ending(self);
}

static void run(struct supervisor *self)
{
    struct pollfd wanted[] = {{.fd = self->signals, .events = POLLIN},
                              {.fd = self->events, .events = POLLIN},
                              {.fd = self->pe_sockets, .events = POLLIN},
                              {.fd = self->pmi1, .events = POLLIN}};

    if (self->options->timeout > 0)
        self->timers[TIMEOUT] = pash_deadline_in(self->options->timeout);
    for (int i = 0; i < self->count && !self->is_stopping; i++) {
        start_pe(self, i);
        attend(self);
    }
    while (self->running) {
        pash_deadline_wait(wanted, PASH_COUNT(wanted), self->timers, TIMERS);
        attend(self);
    }

    if (!self->roster.ending)
        pash_output_linger();
    for (int i = 0; i < self->started; i++)
        pash_process_kill(&self->children[i]);
    if (self->roster.ending)
        pash_processes_sweep();
}

static void prepare(struct supervisor *self)
{
    self->children = pash_calloc((size_t)self->count, sizeof *self->children);
    pash_processes_prepare(self->count);
    pash_roster_init(&self->roster, self->size);
    self->signals = pash_signals_open(
        has_listener(self) && !pash_launcher_is(self->options, PASH_LAUNCHER_SRUN)
            ? pash_launcher_pause_signal(pash_launcher_is(self->options, PASH_LAUNCHER_HYDRA))
            : 0);
    self->events = pash_events_open();
    self->pe_sockets = pash_pe_sockets_open(self->first, self->count);
}

int pash_supervise_job(const struct pash_options *options)
{
    static const struct pash_server_callbacks callbacks = {on_connection, on_abort};
    static struct supervisor self;
    int *const counts = pash_calloc(options->program_count, sizeof *counts);

    self.options = options;
    self.size = self.count = self.local_count = pash_options_size(options);
    prepare(&self);
    for (size_t i = 0; i < options->program_count; i++)
        counts[i] = options->programs[i].count;
    pash_server_start(counts, options->program_count, pash_topology(), &callbacks);
    free(counts);
    self.pmi1 = pash_pmi1_server_start(self.size, &callbacks);
    pash_output_start(options->timeout);
    run(&self);
    pash_server_stop(self.roster.ending);
    pash_output_finish(self.signals, &self.roster);
    return pash_roster_conclude(&self.roster);
}

/* Left to notice a failure by themselves, launchers are slow, or end only part of the job. */
static void await_end(const struct supervisor *self)
{
    struct pollfd wanted = {.fd = self->signals, .events = POLLIN};
    uint64_t deadline = pash_deadline_in(TIME_FOR_LAUNCHER);

    while (!pash_deadline_take(&deadline) && getppid() == self->launcher &&
           pash_signals_next(self->signals).meaning != PASH_SIGNAL_END)
        pash_deadline_wait(&wanted, 1, &deadline, 1);
}

int pash_supervise_pe(const struct pash_options *options)
{
    static struct supervisor self;

    self.options = options;
    self.size = pash_options_size(options);
    self.count = 1;
    self.pmi1 = -1;
    const struct pash_own_place place = pash_own_place_find(options);
    self.first = place.rank;
    self.local_first = place.local_rank;
    self.local_count = place.local_count;
    if (has_listener(&self))
        pash_cleanup_start();
    prepare(&self);
    /* This only wakes the loop: it also comes when one thread of the launcher exits. */
    self.launcher = getppid();
    if (prctl(PR_SET_PDEATHSIG, SIGCHLD) != 0)
        pash_fatal_errno("watch the launcher", errno);
    pash_output_start(options->timeout);
    run(&self);
    pash_output_finish(self.signals, &self.roster);
    pash_input_report();
    judge_events(&self);
    /* At the first failure that it sees, Hydra kills the PEs that are still flushing. */
    if (self.roster.lingers || (self.has_signalled && self.roster.culprit < 0 &&
                                pash_launcher_is(options, PASH_LAUNCHER_HYDRA)))
        pash_sleep((uint64_t)(TIME_TO_EXIT * PASH_SECOND));
    if (pash_output_file_error() && has_listener(&self)) {
        /* The PE itself may have ended well, so the first oshrun would not know. */
        const struct pash_event failure =
            pash_event_here(self.first, PASH_EVENT_NOT_STARTED, EXIT_FAILURE);
        (void)pash_roster_conclude(&self.roster);
        pash_events_send(options->as_pe, &failure);
    }
    for (size_t i = 0; i < self.last_word_count; i++)
        pash_events_send(options->as_pe, &self.last_words[i]);
    if (!has_listener(&self) && self.roster.culprit >= 0)
        return pash_roster_conclude(&self.roster);
    if (self.last_word_count && self.roster.ending && !self.roster.lingers)
        await_end(&self);
    return self.roster.status;
}
