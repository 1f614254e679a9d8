#include "os/task.h"

#include "os/memory.h"
#include "os/proc.h"
#include "os/system_calls.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    SPARE_DESCRIPTORS = 128
};

struct sw_task sw_task_of(pid_t pid, pid_t tid)
{
    return (struct sw_task){pid, tid, -1, -1};
}

void sw_task_close(struct sw_task *task)
{
    sw_auto_close(&task->syscall_fd);
    sw_auto_close(&task->schedstat_fd);
    task->syscall_fd = task->schedstat_fd = -1;
}

bool sw_task_may_keep(int fd)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd + SPARE_DESCRIPTORS < limit.rlim_cur;
}

static ssize_t read_file(const struct sw_task *task, int *kept_fd, const char *name, char *text,
                         size_t size)
{
    if (*kept_fd >= 0)
        return sw_proc_reread(*kept_fd, text, size);
    int fd = sw_proc_open_thread(task->pid, task->tid, name);
    if (fd < 0)
        return -1;
    ssize_t length = sw_proc_reread(fd, text, size);
    if (sw_task_may_keep(fd))
        *kept_fd = fd;
    else
        sw_auto_close(&fd);
    return length;
}

/* A process that is not dumpable, as after changing its user, may not read even its own threads'
 * registers. */
static enum sw_task_state look_without_registers(const struct sw_task *task, struct sw_sleep *sleep)
{
    struct sw_proc_status status;
    if (!sw_proc_status(task->tid, &status) || status.state == 'Z' || status.state == 'X')
        return SW_TASK_GONE;
    *sleep = (struct sw_sleep){.call.number = -1};
    return status.state == 'R' ? SW_TASK_RUNNING : SW_TASK_ASLEEP;
}

enum sw_task_state sw_task_look(struct sw_task *task, struct sw_sleep *sleep)
{
    char text[256];
    if (read_file(task, &task->syscall_fd, "syscall", text, sizeof text) <= 0) {
        if (errno == EACCES && task->pid == getpid())
            return look_without_registers(task, sleep);
        return errno == ESRCH || errno == ENOENT ? SW_TASK_GONE : SW_TASK_DENIED;
    }
    if (text[0] == 'r')
        return SW_TASK_RUNNING;
    char *rest;
    *sleep = (struct sw_sleep){.call.number = strtol(text, &rest, 10)};
    for (size_t i = 0; sleep->call.number >= 0 && i < SW_COUNT(sleep->call.arguments); i++)
        sleep->call.arguments[i] = strtoull(rest, &rest, 16);
    struct sw_memory memory = sw_memory_of_process(task->tid);
    sw_system_call_identify(&sleep->call, &memory.reader);
    sleep->sp = strtoull(rest, &rest, 16);
    sleep->pc = strtoull(rest, &rest, 16);
    return sleep->sp ? SW_TASK_ASLEEP : SW_TASK_GONE; /* a zombie has no registers */
}

static uint64_t read_schedule(struct sw_task *task, int wanted)
{
    char text[96];
    if (read_file(task, &task->schedstat_fd, "schedstat", text, sizeof text) <= 0)
        return 0;
    char *rest = text;
    uint64_t number = 0;
    for (int column = 0; column <= wanted; column++)
        number = strtoull(rest, &rest, 10);
    return number;
}

uint64_t sw_task_turns(struct sw_task *task)
{
    return read_schedule(task, 2);
}

static uint64_t count_after(const char *text, const char *key)
{
    const char *found = text ? strstr(text, key) : NULL;
    return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

struct sw_task_work sw_task_work(struct sw_task *task)
{
    char traffic[512];
    sw_proc_read_thread(task->pid, task->tid, "io", traffic, sizeof traffic);
    SW_AUTO_FREE char *status = sw_proc_read_all(task->tid, "status");
    return (struct sw_task_work){read_schedule(task, 0),
                                 count_after(status, "\nvoluntary_ctxt_switches:"),
                                 count_after(traffic, "syscw:"), count_after(traffic, "wchar:")};
}
