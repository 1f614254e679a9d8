#include "os/usage.h"

#include "os/proc.h"
#include "os/task.h"

#include <string.h>
#include <unistd.h>

/* A kept file may be that of a thread that has ended, so one that fails is not kept. */
static bool read_file(int *fd, pid_t pid, pid_t tid, const char *name, char *text, size_t size)
{
    bool keeps = true;
    if (*fd < 0) {
        *fd = tid ? sw_proc_open_thread(pid, tid, name) : sw_proc_open(pid, name);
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
    char text[320];
    *faults = 0;
    if (!read_file(fd, pid, tid, "stat", text, sizeof text))
        return false;
    const char *major = sw_proc_find_field(text, SW_PROC_MAJOR_FAULTS);
    *faults = strtoull(sw_proc_find_field(text, SW_PROC_MINOR_FAULTS), NULL, 10) +
              strtoull(major, NULL, 10);
    return *major != '\0';
}
