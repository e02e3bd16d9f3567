// Runs each test in a process of its own.
#include "../testing.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int gb_run_test(const char *name, void (*test)(void)) {
    // The child would print again whatever is still buffered.
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        test();
        fflush(NULL);
        _exit(0);
    }
    if (child < 0) perror("fork");
    int status;
    bool has_passed = child > 0 && waitpid(child, &status, 0) == child && status == 0;
    printf("%s %s\n", has_passed ? "ok" : "FAILED", name);
    return !has_passed;
}
