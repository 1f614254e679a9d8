/* The least that a ptrace sampler can cost its target: floor HZ OUTPUT COMMAND...
 *
 * Stops the command, takes its registers and 8 KiB of stack, and resumes it, understanding nothing.
 * It has a CPU to itself and spins while it waits for the stop. OUTPUT gets the stops a second. */
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_SECOND 1000000000

static int64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

/* Gives us the first CPU that we may use, and the target the rest. */
static void share_cpus(pid_t target)
{
    cpu_set_t rest;
    if (sched_getaffinity(0, sizeof rest, &rest) != 0 || CPU_COUNT(&rest) < 2)
        return;
    int first = 0;
    while (!CPU_ISSET(first, &rest))
        first++;
    cpu_set_t ours;
    CPU_ZERO(&ours);
    CPU_SET(first, &ours);
    CPU_CLR(first, &rest);
    sched_setaffinity(0, sizeof ours, &ours);
    sched_setaffinity(target, sizeof rest, &rest);
}

/* Returns false once the target has ended. */
static bool take_sample(pid_t target)
{
    static char stack[8192];
    int status = 0;
    pid_t waited = 0;
    ptrace(PTRACE_INTERRUPT, target, 0, 0);
    while (waited == 0)
        waited = waitpid(target, &status, WNOHANG);
    if (waited < 0 || !WIFSTOPPED(status))
        return false;
    struct user_regs_struct registers = {0};
    ptrace(PTRACE_GETREGS, target, 0, &registers);
    struct iovec local = {stack, sizeof stack}, remote = {(void *)registers.rsp, sizeof stack};
    process_vm_readv(target, &local, 1, &remote, 1, 0);
    long pending_signal = status >> 16 ? 0 : WSTOPSIG(status);
    ptrace(PTRACE_CONT, target, 0, pending_signal);
    return true;
}

int main(int count, char **arguments)
{
    long rate_hz = count > 3 ? strtol(arguments[1], NULL, 10) : 0;
    if (rate_hz <= 0) {
        fputs("usage: floor HZ OUTPUT COMMAND...\n", stderr);
        return 2;
    }
    pid_t target = fork();
    if (target == 0) {
        execvp(arguments[3], arguments + 3);
        perror(arguments[3]);
        _exit(127);
    }
    if (target < 0 || ptrace(PTRACE_SEIZE, target, 0, 0) != 0) {
        perror("cannot trace the command");
        return 1;
    }
    share_cpus(target);

    int64_t start_ns = now_ns(), due_ns = start_ns, stops = 0;
    for (; take_sample(target); stops++) {
        due_ns += NS_PER_SECOND / rate_hz;
        struct timespec due = {due_ns / NS_PER_SECOND, due_ns % NS_PER_SECOND};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    }

    FILE *output = fopen(arguments[2], "w");
    if (!output) {
        perror(arguments[2]);
        return 1;
    }
    fprintf(output, "%f\n", (double)stops * NS_PER_SECOND / (double)(now_ns() - start_ns));
    return fclose(output) != 0;
}
