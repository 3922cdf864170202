#include "tools/oshrun/signals.h"

#include "util/error.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define NAMED(name, meaning) [name] = {#name, PASH_SIGNAL_##meaning}

static const struct {
    const char *name;
    enum pash_signal_meaning meaning;
} signals[] = {
    NAMED(SIGHUP, END),      NAMED(SIGINT, END),      NAMED(SIGQUIT, END),    NAMED(SIGTERM, END),
    NAMED(SIGUSR1, PASS_ON), NAMED(SIGUSR2, PASS_ON), NAMED(SIGALRM, REPORT), NAMED(SIGURG, REPORT),
    NAMED(SIGCHLD, CHILD),   NAMED(SIGTSTP, SUSPEND), NAMED(SIGILL, NONE),    NAMED(SIGTRAP, NONE),
    NAMED(SIGABRT, NONE),    NAMED(SIGBUS, NONE),     NAMED(SIGFPE, NONE),    NAMED(SIGKILL, NONE),
    NAMED(SIGSEGV, NONE),    NAMED(SIGPIPE, NONE),    NAMED(SIGXCPU, NONE),   NAMED(SIGXFSZ, NONE),
    NAMED(SIGSYS, NONE),
};

static sigset_t answered;

int pash_signals_open(void)
{
    struct sigaction hangup;

    (void)sigemptyset(&answered);
    for (int number = 1; number < (int)PASH_COUNT(signals); number++)
        if (signals[number].meaning != PASH_SIGNAL_NONE)
            (void)sigaddset(&answered, number);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN)
        (void)sigdelset(&answered, SIGHUP); /* nohup */

    /* An inherited SIG_IGN for SIGCHLD would discard the PEs' statuses. */
    if (signal(SIGCHLD, SIG_DFL) == SIG_ERR || signal(SIGPIPE, SIG_IGN) == SIG_ERR ||
        sigprocmask(SIG_BLOCK, &answered, NULL) != 0)
        pash_fatal_errno("take over signals", errno);
    const int descriptor = signalfd(-1, &answered, SFD_CLOEXEC | SFD_NONBLOCK);
    if (descriptor < 0)
        pash_fatal_errno("take over signals", errno);
    return descriptor;
}

struct pash_signal pash_signals_next(int descriptor)
{
    struct signalfd_siginfo received;

    if (read(descriptor, &received, sizeof received) != sizeof received)
        return (struct pash_signal){PASH_SIGNAL_NONE, 0, false};
    return (struct pash_signal){signals[received.ssi_signo].meaning, (int)received.ssi_signo,
                                received.ssi_code == SI_KERNEL};
}

void pash_signals_restore(void)
{
    sigset_t none;

    for (int number = 1; number < (int)PASH_COUNT(signals); number++)
        if (number == SIGPIPE || sigismember(&answered, number) == 1)
            (void)signal(number, SIG_DFL);
    (void)sigemptyset(&none);
    (void)sigprocmask(SIG_SETMASK, &none, NULL);
}

const char *pash_signal_text(int number)
{
    static char text[96];
    const char *const name = number < (int)PASH_COUNT(signals) ? signals[number].name : NULL;

    (void)snprintf(text, sizeof text, "signal %d (%s%s%s)", number, name ? name : "",
                   name ? ", " : "", strsignal(number));
    return text;
}
