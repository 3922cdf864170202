/* The launcher runs as oshrun's child. The oshrun that it starts for each PE reports back, so the
 * job's status and its last message are the same under every launcher. */
#include "tools/oshrun/handover.h"

#include "pmi/temporary.h"
#include "tools/oshrun/arrivals.h"
#include "tools/oshrun/blocked.h"
#include "tools/oshrun/command.h"
#include "tools/oshrun/deadline.h"
#include "tools/oshrun/environment.h"
#include "tools/oshrun/events.h"
#include "tools/oshrun/input.h"
#include "tools/oshrun/output.h"
#include "tools/oshrun/process.h"
#include "tools/oshrun/signals.h"

#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* In seconds. A job that must end is gone within five. */
#define TIME_TO_NOTICE 1.0   /* for a job that is past shmem_finalize to end by itself */
#define TIME_TO_CLEAN_UP 3.0 /* before SIGKILL */
#define TIME_TO_FLUSH 0.5
#define TIME_TO_FORWARD 0.03 /* what was flushed */
#define TIME_TO_REPORT 3.5
#define TIME_TO_START 2.0 /* for the PEs, before oshrun stops without them */

enum timer { TIMEOUT, REPORT_OVERDUE, SUSPEND, TERMINATE, KILL, TIMERS };

struct watcher {
    struct pash_launcher launcher;
    struct pash_process process;
    int wait_status;
    struct pash_roster roster;
    struct pash_arrivals arrivals;
    uint64_t timers[TIMERS];
    struct pash_signal suspension; /* what the SUSPEND timer is for */
    bool is_stopping;
    bool awaits_flush;
    bool has_signalled;
    int slurm_step;
    int signals;
};

static void signal_launcher(const struct watcher *self, int number)
{
    /* Not its group: it needs its ssh children to reach the other hosts. */
    if (self->process.pid)
        (void)kill(self->process.pid, number);
}

static void terminate(struct watcher *self, bool launcher_knows)
{
    if (self->has_signalled)
        return;
    self->is_stopping = self->has_signalled = true;
    /* A second signal makes mpirun leave without cleaning up; srun answers Ctrl-C with a status. */
    if (!launcher_knows || self->launcher.kind == PASH_LAUNCHER_SRUN)
        signal_launcher(self, SIGTERM);
    self->timers[KILL] = pash_deadline_in(TIME_TO_CLEAN_UP);
}

/* srun passes few signals on. */
static void signal_slurm_step(const struct watcher *self, const char *flag, bool waits)
{
    char step[64];
    char *const command[] = {(char *)"scancel", (char *)flag, step, NULL};
    pid_t pid;

    (void)snprintf(step, sizeof step, "%.30s.%d", pash_slurm_job(), self->slurm_step);
    const int error = posix_spawnp(&pid, command[0], NULL, NULL, command, environ);
    if (error)
        pash_warn("cannot run scancel %s: %s", flag, strerror(error));
    else if (waits)
        (void)TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0)); /* scancel reports its own failure */
}

/* Only Hydra leaves the PEs time after SIGTERM. The others pass on a signal that is harmless. */
static void flush_and_terminate(struct watcher *self)
{
    const bool is_srun = self->launcher.kind == PASH_LAUNCHER_SRUN;

    if (self->is_stopping && self->timers[TERMINATE])
        return;
    if (self->has_signalled || self->launcher.kind == PASH_LAUNCHER_HYDRA ||
        !self->roster.most_joins || (is_srun && !pash_slurm_job())) {
        terminate(self, false);
        return;
    }
    char flag[32];
    (void)snprintf(flag, sizeof flag, "--signal=%d", SIGWINCH); /* scancel lacks its name */
    if (is_srun)
        signal_slurm_step(self, flag, false);
    else
        signal_launcher(self, SIGURG);
    self->is_stopping = self->awaits_flush = true;
    self->timers[TERMINATE] = pash_deadline_in(TIME_TO_FLUSH);
}

static void set_paused(const struct watcher *self, bool is_paused)
{
    const enum pash_launcher_kind kind = self->launcher.kind;

    if (kind != PASH_LAUNCHER_SRUN)
        signal_launcher(self, is_paused ? pash_launcher_pause_signal(kind == PASH_LAUNCHER_HYDRA)
                                        : SIGALRM);
    else if (pash_slurm_job())
        signal_slurm_step(self, is_paused ? "--signal=STOP" : "--signal=CONT", true);
}

/* The order to pause would kill an oshrun that has only begun to start. */
static void suspend_if_asked(struct watcher *self)
{
    if (!self->timers[SUSPEND])
        return;
    const bool can_pause = pash_roster_all_started(&self->roster) && !self->roster.ending;
    if (!can_pause && !pash_deadline_take(&self->timers[SUSPEND]))
        return;
    self->timers[SUSPEND] = 0;
    if (can_pause)
        set_paused(self, true);
    pash_signals_suspend(self->suspension);
    if (can_pause)
        set_paused(self, false);
}

static void ask_for_report(struct watcher *self)
{
    const bool is_srun = self->launcher.kind == PASH_LAUNCHER_SRUN;

    if (!pash_roster_can_report(&self->roster) || (is_srun && !pash_slurm_job()))
        pash_roster_report(&self->roster, false);
    else if (is_srun) /* SIGALRM would reach the PEs too, and kill them */
        signal_slurm_step(self, "--signal=URG", false);
    else
        signal_launcher(self, SIGALRM);
}

static void answer_signals(struct watcher *self)
{
    struct pash_signal received;

    while ((received = pash_signals_next(self->signals)).meaning != PASH_SIGNAL_NONE)
        if (received.meaning == PASH_SIGNAL_END) {
            pash_roster_end_on_signal(&self->roster, received.number);
            /* From Hydra, SIGQUIT only pauses the PEs. */
            if (received.from_terminal && !self->process.has_group && received.number != SIGQUIT)
                terminate(self, true);
            else
                flush_and_terminate(self);
        } else if (received.meaning == PASH_SIGNAL_PASS_ON) {
            if (received.number == SIGUSR2 && self->launcher.kind == PASH_LAUNCHER_HYDRA)
                pash_warn("Hydra cannot pass SIGUSR2 on; use SIGUSR1, or another --launcher");
            else
                signal_launcher(self, received.number);
        } else if (received.meaning == PASH_SIGNAL_REPORT) {
            ask_for_report(self);
        } else if (received.meaning == PASH_SIGNAL_SUSPEND && !self->timers[SUSPEND]) {
            self->suspension = received;
            self->timers[SUSPEND] = pash_deadline_in(TIME_TO_START);
        }
}

static void check_arrival(struct watcher *self, const struct pash_event *event)
{
    struct pash_problem problem;

    if (pash_arrivals_check(&self->arrivals, event, &problem))
        return;
    char *const reason =
        pash_format("%s started %s; drop any flag or variable of its own that places PEs, or "
                    "choose another with --launcher",
                    pash_launcher_name(self->launcher.kind), problem.text);
    pash_roster_fail(&self->roster, EXIT_FAILURE, reason);
    free(reason);
}

static void judge_events(struct watcher *self)
{
    struct pash_event event;

    while (pash_events_take(&event)) {
        pash_roster_apply(&self->roster, &event);
        if (event.kind == PASH_EVENT_STARTED)
            self->slurm_step = event.value;
        else if (event.kind == PASH_EVENT_NO_REPORT)
            pash_roster_report(&self->roster, event.value);
        else if (event.kind == PASH_EVENT_ARRIVED)
            check_arrival(self, &event);
        else if (event.kind == PASH_EVENT_INPUT_READ && event.value > 0)
            pash_input_consume((size_t)event.value);
    }
}

static void stop_if_ending(struct watcher *self)
{
    const struct pash_roster *const roster = &self->roster;

    if (self->awaits_flush && roster->flushed == roster->size) {
        self->awaits_flush = false;
        self->timers[TERMINATE] = pash_deadline_in(TIME_TO_FORWARD);
    }
    if (!roster->ending || self->is_stopping)
        return;
    self->is_stopping = true;
    if (roster->lingers)
        self->timers[TERMINATE] = pash_deadline_in(TIME_TO_NOTICE);
    else
        flush_and_terminate(self);
}

static void answer_timers(struct watcher *self)
{
    /* PE 0's own oshrun has the same timer, and asks for the report. */
    if (pash_deadline_take(&self->timers[TIMEOUT])) {
        if (pash_roster_can_report(&self->roster))
            self->timers[REPORT_OVERDUE] = pash_deadline_in(TIME_TO_REPORT);
        else
            pash_roster_report(&self->roster, true);
    }
    if (pash_deadline_take(&self->timers[REPORT_OVERDUE]))
        pash_roster_report(&self->roster, true);
    if (pash_deadline_take(&self->timers[TERMINATE]))
        terminate(self, false);
    if (!pash_deadline_take(&self->timers[KILL]))
        return;
    /* It may hold output for a slow reader. */
    if (pash_blocked_is_blocked(STDOUT_FILENO) || pash_blocked_is_blocked(STDERR_FILENO))
        self->timers[KILL] = pash_deadline_in(TIME_TO_CLEAN_UP);
    else
        pash_process_kill(&self->process);
}

/* A launcher that cannot reach a host has to be killed, and then leaves its session directory. */
static void clean_up_after(const struct pash_launcher *launcher, pid_t pid)
{
    const char *const host = pash_host_name();
    const char *const base = pash_temporary_base();
    char directory[PATH_MAX];

    if (launcher->kind == PASH_LAUNCHER_PRTERUN) {
        (void)snprintf(directory, sizeof directory, "%s/prtrn.%d", base, (int)pid);
        pash_temporary_remove(directory);
    } else if (launcher->kind == PASH_LAUNCHER_MPIRUN) {
        const int length = snprintf(directory, sizeof directory, "%s/ompi.%.*s.%u/pid.%d", base,
                                    (int)strcspn(host, "."), host, (unsigned)geteuid(), (int)pid);
        if (length >= (int)sizeof directory)
            return;
        pash_temporary_remove(directory);
        *strrchr(directory, '/') = '\0';
        (void)rmdir(directory); /* unless another job uses it */
    }
}

static void reap(struct watcher *self)
{
    int status = 0;
    pid_t pid;

    while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
        if (pid == self->process.pid) {
            self->process.pid = 0;
            self->wait_status = status;
            if (WIFSIGNALED(status))
                clean_up_after(&self->launcher, pid);
            if (pash_process_explain_failure(pid))
                pash_roster_end(&self->roster, WEXITSTATUS(status), "");
        }
}

/* Unless every PE was seen to end well, the job has failed. mpirun can give up with status 0. */
static void judge_launcher(struct watcher *self)
{
    const int status = self->wait_status;
    char reason[512];

    if (self->roster.exited == self->roster.size)
        return;
    if (status == 0) {
        (void)snprintf(reason, sizeof reason,
                       "%s ended with status 0, but only %d of the %d PEs were seen to exit; "
                       "let it forward standard error, and see --dry-run for its command",
                       self->launcher.path, self->roster.exited, self->roster.size);
        pash_roster_end(&self->roster, EXIT_FAILURE, reason);
        return;
    }
    if (WIFSIGNALED(status))
        (void)snprintf(reason, sizeof reason, "%s was killed by %s", self->launcher.path,
                       pash_signal_text(WTERMSIG(status)));
    else
        (void)snprintf(reason, sizeof reason,
                       "%s failed with status %d; --dry-run prints its command",
                       self->launcher.path, WEXITSTATUS(status));
    pash_roster_end(&self->roster,
                    WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), reason);
}

/* On the way to another host, PRRTE 3.0 drops any piece of more than 4 KiB. */
static bool loses_large_input(const struct pash_handover *job, int reader)
{
    const struct pash_placement *const placement = job->placement;

    return job->launcher.kind == PASH_LAUNCHER_PRTERUN &&
           (!placement->host_of_rank ||
            !pash_host_is_local(placement->hosts.items[placement->host_of_rank[reader]].name));
}

static int watch(const struct pash_handover *job, const struct pash_command *command)
{
    static struct watcher self;

    for (size_t i = 0; i < command->settings.count; i++)
        if (putenv(command->settings.items[i]) != 0)
            pash_fatal_errno("set the launcher's variables", errno);
    self.launcher = job->launcher;
    pash_processes_prepare(0);
    pash_roster_init(&self.roster, job->placement->size);
    pash_arrivals_init(&self.arrivals, job->placement, command->block);
    self.signals = pash_signals_open(0);
    struct pollfd wanted[] = {{.fd = self.signals, .events = POLLIN},
                              {.fd = pash_events_open(), .events = POLLIN}};
    pash_output_start(job->options->timeout);
    /* Launchers hide a failed write, or crash on it, so their output passes through us. */
    const struct pash_stream_style plain = {.prompts = true};
    const struct pash_stream_style style = {.mark = job->mark};
    const int reader = job->options->redirection.reader;
    self.process = pash_process_start(&(struct pash_process_plan){
        .command = command->words.items,
        .environment = environ,
        .takes_input = reader != PASH_INPUT_NONE,
        .input = reader >= 0 ? pash_input_offer(loses_large_input(job, reader)) : -1,
        .output = pash_output_add(STDOUT_FILENO, plain),
        .errors = pash_output_add(STDERR_FILENO, style),
        .is_launcher = true});
    if (job->options->timeout > 0)
        self.timers[TIMEOUT] = pash_deadline_in(job->options->timeout);

    while (self.process.pid) {
        pash_deadline_wait(wanted, PASH_COUNT(wanted), self.timers, TIMERS);
        judge_events(&self);
        answer_signals(&self);
        reap(&self);
        answer_timers(&self);
        pash_output_judge(&self.roster);
        stop_if_ending(&self);
        suspend_if_asked(&self);
    }
    pash_output_finish(self.signals, &self.roster);
    judge_events(&self);
    judge_launcher(&self);
    return pash_roster_conclude(&self.roster);
}

int pash_hand_over(const struct pash_options *options, const struct pash_placement *placement,
                   struct pash_launcher launcher)
{
    static char oshrun[PATH_MAX];
    static char mark[32];
    static struct pash_command command;
    const struct pash_handover job = {options, placement, launcher, oshrun, mark};

    if (!realpath("/proc/self/exe", oshrun))
        pash_fatal_errno("find oshrun's own path", errno);
    /* No program prints this by chance. A command that the user runs has nobody to report to. */
    if (options->dry_run)
        (void)snprintf(mark, sizeof mark, PASH_NO_MARK);
    else
        (void)snprintf(mark, sizeof mark, "oshrun-%" PRIx64, pash_now());
    command = pash_command_for(&job);
    if (!options->dry_run)
        return watch(&job, &command);

    if (command.settings.count) {
        (void)fputs("env ", stdout);
        pash_words_print(&command.settings, ' ', stdout);
    }
    pash_words_print(&command.words, '\n', stdout);
    return EXIT_SUCCESS;
}
