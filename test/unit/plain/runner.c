/* Runs each test in a process of its own: see criterion/criterion.h. It takes --tap=FILE. */
#include "criterion/criterion.h"
#include "criterion/redirect.h"

#include <sys/wait.h>
#include <unistd.h>

enum { FAILED = 99, USUAL_TIMEOUT = 300 };

static struct plain_test *entries;
static FILE *redirected;

void plain_add(struct plain_test *test)
{
    test->next = entries;
    entries = test;
}

void plain_check(bool holds, const char *file, int line, const char *condition)
{
    if (holds)
        return;
    printf("%s:%d: failed: %s\n", file, line, condition);
    fflush(stdout);
    _exit(FAILED);
}

void cr_redirect_stderr(void)
{
    int ends[2];
    cr_assert(pipe(ends) == 0 && dup2(ends[1], STDERR_FILENO) >= 0 && close(ends[1]) == 0);
    redirected = fdopen(ends[0], "r");
}

FILE *cr_get_redirected_stderr(void)
{
    return redirected;
}

static _Noreturn void run(const struct plain_test *test)
{
    struct plain_test suite = {0};

    for (const struct plain_test *entry = entries; entry; entry = entry->next)
        if (!entry->name && strcmp(entry->suite, test->suite) == 0)
            suite = *entry;
    void (*const steps[])(void) = {suite.init, test->init, test->run, test->fini, suite.fini};
    alarm(USUAL_TIMEOUT);
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        if (steps[i])
            steps[i]();
    exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
    FILE *tap = argc > 1 ? fopen(argv[1] + strlen("--tap="), "w") : stdout;
    bool all_passed = true;

    cr_assert(tap);
    for (const struct plain_test *test = entries; test; test = test->next) {
        int status = -1;
        if (!test->name)
            continue;
        fflush(NULL);
        const pid_t child = fork();
        if (child == 0)
            run(test);
        const bool passed = child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) &&
                            WEXITSTATUS(status) == test->exit_code;
        fprintf(tap, "%sok - %s::%s\n", passed ? "" : "not ", test->suite, test->name);
        all_passed &= passed;
    }
    return fclose(tap) == 0 && all_passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
