#include "tools/oshrun/process.h"

#include "tools/oshrun/signals.h"
#include "tools/oshrun/words.h"
#include "util/error.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* Two for output, the lifeline, the link, PMIx and PMI-1. */
    DESCRIPTORS_PER_PE = 6,
    SPARE_DESCRIPTORS = 34,
    STATUS_NOT_RUNNABLE = 126,
    STATUS_NOT_FOUND = 127
};

/* Shared with the children, so that one message stands for all that fail to start. */
static struct start_failure {
    _Atomic pid_t first;
    atomic_bool is_described;
    int status;
    char text[1024];
} * failure;

static struct rlimit usual_descriptors;
/* Children from before oshrun was run, such as the tee of `oshrun > >(tee log)`. */
static struct pash_words inherited_children;

/* Ascending, as /proc lists them. The children get these too. */
static unsigned *inherited_descriptors;
static size_t inherited_descriptor_count;

static void list_descriptors(void)
{
    DIR *const list = opendir("/proc/self/fd");

    for (const struct dirent *entry; list && (entry = readdir(list));) {
        const long descriptor = strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] == '.' || descriptor == dirfd(list))
            continue;
        inherited_descriptors = pash_grow(inherited_descriptors, inherited_descriptor_count,
                                          sizeof *inherited_descriptors);
        inherited_descriptors[inherited_descriptor_count++] = (unsigned)descriptor;
    }
    if (list)
        (void)closedir(list);
}

/* PMIx accepts its clients without FD_CLOEXEC, so each PE would hold the sockets of all earlier
 * ones. Before Linux 5.11 it does, which only wastes descriptors. */
static void hide_own_descriptors(void)
{
#ifdef SYS_close_range
    enum { ONLY_ON_EXEC = 1 << 2 }; /* CLOSE_RANGE_CLOEXEC, which older headers lack */

    for (size_t i = 0; i < inherited_descriptor_count; i++) {
        const unsigned first = inherited_descriptors[i] + 1;
        const unsigned end =
            i + 1 < inherited_descriptor_count ? inherited_descriptors[i + 1] : ~0U;
        if (first < end)
            (void)syscall(SYS_close_range, first, end - 1, ONLY_ON_EXEC);
    }
#endif
}

/* Empty where the kernel does not list them. */
static struct pash_words list_children(void)
{
    struct pash_words children = {0};
    char text[64];

    (void)snprintf(text, sizeof text, "/proc/self/task/%d/children", (int)getpid());
    FILE *const list = fopen(text, "re");
    while (list && fscanf(list, "%63s", text) == 1)
        pash_words_add(&children, "%s", text);
    if (list)
        (void)fclose(list);
    return children;
}

void pash_processes_prepare(int pe_count)
{
    const rlim_t needed = (rlim_t)pe_count * DESCRIPTORS_PER_PE + SPARE_DESCRIPTORS;

    if (getrlimit(RLIMIT_NOFILE, &usual_descriptors) != 0)
        pash_fatal_errno("read the limit on open files", errno);
    const struct rlimit raised = {usual_descriptors.rlim_max, usual_descriptors.rlim_max};
    if (needed > raised.rlim_max ||
        (setrlimit(RLIMIT_NOFILE, &raised) != 0 && needed > usual_descriptors.rlim_cur))
        pash_fatal("%d PEs need %llu open files in oshrun, but the limit is %llu; raise it "
                   "(ulimit -n), or start fewer",
                   pe_count, (unsigned long long)needed, (unsigned long long)raised.rlim_max);

    failure =
        mmap(NULL, sizeof *failure, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (failure == MAP_FAILED)
        pash_fatal_errno("map a page", errno);
    inherited_children = list_children();
    list_descriptors();
    /* Where this is refused, process groups still reach all but daemons. */
    if (pe_count)
        (void)prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static _Noreturn void fail_to_start(const char *action, const char *object, const char *remedy)
{
    const int error = errno;
    pid_t nobody = 0;

    if (atomic_compare_exchange_strong(&failure->first, &nobody, getpid())) {
        (void)snprintf(failure->text, sizeof failure->text, "cannot %s %s on %s: %s%s", action,
                       object, pash_host_name(), strerror(error), remedy);
        failure->status = error == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE;
        failure->is_described = true;
        _exit(failure->status);
    }
    /* The first one's exit ends the job, with the reason. */
    for (;;)
        (void)pause();
}

int pash_process_explain_failure(pid_t pid)
{
    if (failure->first != pid || !failure->is_described)
        return 0;
    (void)fprintf(stderr, "oshrun: error: %s\n", failure->text);
    return failure->status;
}

/* When oshrun's end of the pipe closes, even by SIGKILL, the kernel sends `owner` this signal in
 * place of SIGIO. PR_SET_PDEATHSIG would miss a wrapper's children, and may come once for each of
 * oshrun's threads, where a second SIGTERM makes prterun leave without cleaning up. */
static bool tie_to_lifeline(int lifeline, pid_t owner, int number)
{
    return fcntl(lifeline, F_SETOWN, owner) == 0 && fcntl(lifeline, F_SETSIG, number) == 0 &&
           fcntl(lifeline, F_SETFL, O_ASYNC) == 0 && fcntl(lifeline, F_SETFD, 0) == 0;
}

static bool tie_to_oshrun(const struct pash_process_plan *plan, bool has_group, int lifeline)
{
    if (has_group && setpgid(0, 0) != 0)
        return false;
    if (plan->is_launcher)
        return tie_to_lifeline(lifeline, getpid(), SIGTERM);
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
           tie_to_lifeline(lifeline, has_group ? -getpid() : getpid(), SIGKILL);
}

/* Ctrl-Z must leave a launcher running, to carry oshrun's order to pause the PEs. */
static bool shield_from_job_control(void)
{
    sigset_t blocked;

    return sigemptyset(&blocked) == 0 && sigaddset(&blocked, SIGTSTP) == 0 &&
           sigaddset(&blocked, SIGCONT) == 0 && sigprocmask(SIG_BLOCK, &blocked, NULL) == 0;
}

static bool redirect(int descriptor, int target)
{
    return descriptor < 0 || dup2(descriptor, target) == target;
}

static _Noreturn void become(const struct pash_process_plan *plan, bool has_group, int lifeline,
                             pid_t parent)
{
    const char *const program = plan->command[0];

    pash_signals_restore();
    hide_own_descriptors();
    if (!tie_to_oshrun(plan, has_group, lifeline))
        fail_to_start("supervise", program, "");
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    /* An orphaned launcher writes to a broken pipe, and must live to end its job. */
    if (plan->is_launcher)
        (void)signal(SIGPIPE, SIG_IGN);
    if (plan->is_launcher && !shield_from_job_control())
        fail_to_start("supervise", program, "");

    const int input = plan->takes_input ? plan->input : open("/dev/null", O_RDONLY | O_CLOEXEC);
    if ((input < 0 && !plan->takes_input) || !redirect(input, STDIN_FILENO) ||
        !redirect(plan->output, STDOUT_FILENO) || !redirect(plan->errors, STDERR_FILENO) ||
        (plan->socket > 0 && fcntl(plan->socket, F_SETFD, 0) != 0) ||
        setrlimit(RLIMIT_NOFILE, &usual_descriptors) != 0)
        fail_to_start("set up the descriptors of", program, "");
    if (plan->directory && chdir(plan->directory) != 0)
        fail_to_start("enter the directory", plan->directory, "; choose another with --wdir");
    if (plan->cpus && hwloc_set_cpubind(pash_topology(), plan->cpus, HWLOC_CPUBIND_THREAD) != 0)
        fail_to_start("bind", program, "; try --bind-to none");

    environ = (char **)plan->environment; /* execvp searches the PE's own PATH */
    (void)execvp(program, plan->command);
    /* mpirun looks in the working directory too. */
    if (errno == ENOENT && !strchr(program, '/'))
        (void)execv(program, plan->command);
    fail_to_start("run", program, "; check its path and its permissions");
}

struct pash_process pash_process_start(const struct pash_process_plan *plan)
{
    /* Only the foreground process group may read a terminal. */
    const bool has_group = !(plan->takes_input && isatty(STDIN_FILENO));
    const pid_t parent = getpid();
    int lifeline[2] = {-1, -1};

    if (pipe2(lifeline, O_CLOEXEC) != 0)
        pash_fatal_errno("open a pipe to a PE", errno);
    (void)pash_host_name(); /* read before the fork */
    const pid_t pid = fork();
    if (pid < 0)
        pash_fatal_errno("start a process", errno);
    if (pid == 0)
        become(plan, has_group, lifeline[0], parent);
    /* Both sides set it, so that it holds whichever runs first. */
    if (has_group)
        (void)setpgid(pid, pid);

    const int childs_ends[] = {lifeline[0], plan->input, plan->output, plan->errors,
                               plan->socket > 0 ? plan->socket : -1};
    for (size_t i = 0; i < PASH_COUNT(childs_ends); i++)
        if (childs_ends[i] >= 0)
            (void)close(childs_ends[i]);
    return (struct pash_process){pid, has_group, lifeline[1]};
}

void pash_process_signal(const struct pash_process *process, int number)
{
    if (process->pid)
        (void)kill(process->has_group ? -process->pid : process->pid, number);
}

void pash_process_kill(struct pash_process *process)
{
    pash_process_signal(process, SIGKILL);
    if (process->lifeline >= 0)
        (void)close(process->lifeline);
    process->lifeline = -1;
}

static bool is_inherited(const char *child)
{
    for (size_t i = 0; i < inherited_children.count; i++)
        if (strcmp(inherited_children.items[i], child) == 0)
            return true;
    return false;
}

void pash_processes_sweep(void)
{
    /* Each death may leave us that process's children. */
    for (bool found = true; found;) {
        struct pash_words children = list_children();
        found = false;
        for (size_t i = 0; i < children.count; i++) {
            const pid_t pid = (pid_t)strtol(children.items[i], NULL, 10);
            if (pid > 0 && !is_inherited(children.items[i]) && kill(pid, SIGKILL) == 0)
                found |= TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0)) == pid;
        }
        pash_words_free(&children);
    }
}

static bool is_program(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

char *pash_find_program(const char *name)
{
    if (strchr(name, '/'))
        return is_program(name) ? pash_format("%s", name) : NULL;
    return pash_find_program_in(getenv("PATH"), name);
}

char *pash_find_program_in(const char *directories, const char *name)
{
    for (const char *rest = directories; rest && *rest; rest += strspn(rest, ":")) {
        const size_t length = strcspn(rest, ":");
        char *const path = pash_format("%.*s/%s", (int)length, rest, name);
        if (length && is_program(path))
            return path;
        free(path);
        rest += length;
    }
    return NULL;
}
