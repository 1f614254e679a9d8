#include "os/births.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

enum {
    NEWCOMER_LIMIT = 256, /* for more, listing the target's own threads is quicker */
};

static bool read_counts(struct sw_births *births)
{
    char text[96];
    if (births->fd < 0 || sw_proc_reread(births->fd, text, sizeof text) <= 0)
        return false;
    char *last = strrchr(text, ' ');
    if (!last)
        return false;
    births->last_id = (pid_t)strtol(last, NULL, 10);
    *last = '\0';
    const char *threads = strrchr(text, ' ');
    births->runnable = threads ? (int)strtol(threads, NULL, 10) : INT_MAX;
    return births->last_id > 0;
}

void sw_births_open(struct sw_births *births)
{
    births->fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    struct statfs system;
    if (!read_counts(births) || fstatfs(births->fd, &system) < 0 ||
        system.f_type != PROC_SUPER_MAGIC)
        sw_births_close(births);
}

void sw_births_close(struct sw_births *births)
{
    sw_auto_close(&births->fd);
    *births = (struct sw_births){.fd = -1, .runnable = INT_MAX};
}

bool sw_births_read(struct sw_births *births, sw_pids *newcomers)
{
    pid_t id = births->last_id;
    if (!read_counts(births) || births->last_id < id || births->last_id - id > NEWCOMER_LIMIT)
        return false;
    while (id < births->last_id)
        SW_VECTOR_PUSH(newcomers, ++id);
    return true;
}
