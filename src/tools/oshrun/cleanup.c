#include "tools/oshrun/cleanup.h"

#include "pmi/temporary.h"
#include "util/clock.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A job that must end is gone within five seconds. */
#define TIME_FOR_DAEMON (2500 * PASH_MILLISECOND)

static int line = -1;

static void serve(int from_oshrun, pid_t daemon, char *session)
{
    char word = 0;

    if (TEMP_FAILURE_RETRY(read(from_oshrun, &word, 1)) != 0)
        return;
    const uint64_t deadline = pash_now() + TIME_FOR_DAEMON;
    while (kill(daemon, 0) == 0) {
        if (pash_now() > deadline) {
            (void)kill(daemon, SIGKILL);
            break;
        }
        pash_sleep(10 * PASH_MILLISECOND);
    }
    pash_temporary_remove(session);
    *strrchr(session, '/') = '\0';
    (void)rmdir(session); /* unless another job uses it */
}

void pash_cleanup_start(void)
{
    char *const session = getenv("OMPI_MCA_orte_jobfam_session_dir");
    const char *const served = getenv("PMIX_SERVER_TMPDIR");
    const pid_t daemon = getppid();
    int ends[2];

    /* If they differ, the first belongs to an enclosing job. */
    if (!session || !served || strcmp(session, served) != 0 || session[0] != '/' ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    const pid_t child = fork();
    if (child == 0) {
        /* The daemon kills the PE's group, and waits for its streams to close. */
        if (setsid() >= 0 && fork() == 0) {
            (void)close(ends[0]);
            for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
                (void)close(stream);
            serve(ends[1], daemon, session);
        }
        _exit(EXIT_SUCCESS);
    }
    (void)close(ends[1]);
    line = ends[0];
    if (child > 0)
        (void)TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}

void pash_cleanup_dismiss(void)
{
    if (line < 0)
        return;
    (void)send(line, "", 1, MSG_NOSIGNAL); /* fails only if there is no cleanup */
    (void)close(line);
    line = -1;
}
