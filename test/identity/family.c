/* family [WHEN HOW]: prints "NAME PE of PES". With arguments, the first PE also starts a copy of
 * this program, named "child": before shmem_init, during the job or after it. */
#include "check.h"

#include <sys/wait.h>

/* NOLINTBEGIN(cert-env33-c): a shell is what is tested */
static void start_child(char *program, const char *how, char **first_environment)
{
    char command[4200];
    char line[256];
    int status = 0;

    snprintf(command, sizeof command, "%s'%s' child%s", strcmp(how, "orphan") ? "" : "(sleep 0.2; ",
             program, strcmp(how, "orphan") ? "" : ") &");
    if (strcmp(how, "system") == 0) {
        status = system(command);
    } else if (strcmp(how, "execve") == 0) {
        const pid_t child = fork();
        if (child == 0) {
            execve(program, (char *[]){program, "child", NULL}, first_environment);
            _exit(127);
        }
        CHECK(child > 0 && waitpid(child, &status, 0) == child);
    } else {
        FILE *output = popen(command, "r");
        CHECK(output);
        while (fgets(line, sizeof line, output))
            fputs(line, stdout);
        status = pclose(output);
    }
    CHECK_EQ(status, 0);
}
/* NOLINTEND(cert-env33-c) */

int main(int argc, char **argv, char **environment)
{
    const char *rank = getenv(getenv("PMIX_RANK") ? "PMIX_RANK" : "PMI_RANK");
    const char *when = argc == 3 && rank && strcmp(rank, "0") == 0 ? argv[1] : "never";

    /* A watchdog leaves its place to a child that is still the same program. */
    if (argc == 2 && strcmp(argv[1], "watched") == 0) {
        int status = 0;
        const pid_t child = fork();
        if (child != 0)
            return child < 0 || waitpid(child, &status, 0) != child || status != 0;
    }
    if (strcmp(when, "before") == 0)
        start_child(argv[0], argv[2], environment);
    shmem_init();
    if (strcmp(when, "during") == 0)
        start_child(argv[0], argv[2], environment);
    shmem_barrier_all();
    printf("%s %d of %d\n", argc == 2 ? argv[1] : "PE", shmem_my_pe(), shmem_n_pes());
    shmem_finalize();
    if (strcmp(when, "after") == 0)
        start_child(argv[0], argv[2], environment);
    return 0;
}
