/* The least that a signal from a perf clock can cost: preloaded, it counts them and does no more.
 *
 * FLOOR_HZ is the rate. At exit, the file FLOOR_OUTPUT gets the signals a second. */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t signals;

static void count(int number)
{
    (void)number;
    signals++;
}

__attribute__((constructor)) static void begin(void)
{
    const char *rate = getenv("FLOOR_HZ");
    long rate_hz = rate ? strtol(rate, NULL, 10) : 0;
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = rate_hz > 0 ? 1000000000 / rate_hz : 0,
        .exclude_kernel = 1,
    };
    sigaction(SIGURG, &(struct sigaction){.sa_handler = count, .sa_flags = SA_RESTART}, NULL);
    int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 || fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, gettid()}) < 0 ||
        fcntl(fd, F_SETSIG, SIGURG) < 0 || fcntl(fd, F_SETFL, O_ASYNC) < 0)
        perror("no perf clock");
}

__attribute__((destructor)) static void end(void)
{
    const char *path = getenv("FLOOR_OUTPUT");
    FILE *output = path && signals ? fopen(path, "w") : NULL;
    if (!output)
        return;
    fprintf(output, "%f\n", (double)signals * CLOCKS_PER_SEC / (double)clock());
    fclose(output);
}
