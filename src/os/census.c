#include "os/census.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

enum {
    NEWCOMER_LIMIT = 256
}; /* for more, listing the target's own threads is quicker */

static bool read_counts(struct sw_census *census)
{
    char text[96];
    if (census->fd < 0 || sw_proc_reread(census->fd, text, sizeof text) <= 0)
        return false;
    char *last = strrchr(text, ' ');
    if (!last)
        return false;
    census->last_id = (pid_t)strtol(last, NULL, 10);
    *last = '\0';
    const char *threads = strrchr(text, ' ');
    census->runnable = threads ? (int)strtol(threads, NULL, 10) : INT_MAX;
    return census->last_id > 0;
}

void sw_census_open(struct sw_census *census)
{
    census->fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    struct statfs system;
    if (!read_counts(census) || fstatfs(census->fd, &system) < 0 ||
        system.f_type != PROC_SUPER_MAGIC)
        sw_census_close(census);
}

void sw_census_close(struct sw_census *census)
{
    sw_auto_close(&census->fd);
    *census = (struct sw_census){.fd = -1, .runnable = INT_MAX};
}

bool sw_census_take(struct sw_census *census, sw_pids *newcomers)
{
    pid_t id = census->last_id;
    if (!read_counts(census) || census->last_id < id || census->last_id - id > NEWCOMER_LIMIT)
        return false;
    while (id < census->last_id)
        SW_VECTOR_PUSH(newcomers, ++id);
    return true;
}
