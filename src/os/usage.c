#include "os/usage.h"

#include "os/proc.h"
#include "os/task.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A kept file may be that of a thread that has ended, so one that fails is not kept. */
static bool read_file(int *fd, pid_t pid, pid_t tid, const char *name, char *text, size_t size)
{
    bool keeps = true;
    if (*fd < 0) {
        char path[48];
        snprintf(path, sizeof path, "task/%d/%s", tid, name);
        *fd = sw_proc_open(pid, tid ? path : name);
        keeps = sw_task_may_keep(*fd);
    }
    bool read = *fd >= 0 && sw_proc_reread(*fd, text, size) > 0 && text[0] != '0';
    if (!read || !keeps) {
        sw_auto_close(fd);
        *fd = -1;
    }
    return read;
}

uint64_t sw_usage_resident_bytes(int *fd, pid_t pid, pid_t tid)
{
    char text[128];
    const char *second =
        read_file(fd, pid, tid, "statm", text, sizeof text) ? strchr(text, ' ') : NULL;
    return second ? strtoull(second, NULL, 10) * getpagesize() : 0;
}

bool sw_usage_faults(int *fd, pid_t pid, pid_t tid, uint64_t *faults)
{
    enum {
        MINOR = 10,
        MAJOR = 12
    };
    char text[320];
    /* The second field is the thread's name, in brackets, which may hold anything. */
    const char *at = read_file(fd, pid, tid, "stat", text, sizeof text) ? strrchr(text, ')') : NULL;
    *faults = 0;
    for (int field = 3; at && field <= MAJOR; field++)
        if ((at = strchr(at + 1, ' ')) && (field == MINOR || field == MAJOR))
            *faults += strtoull(at, NULL, 10);
    return at != NULL;
}
