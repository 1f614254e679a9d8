#include "os/proc.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

int sw_proc_open(pid_t pid, const char *name)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

int sw_proc_open_thread(pid_t pid, pid_t tid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "task/%d/%s", tid, name);
    return sw_proc_open(pid, path);
}

ssize_t sw_proc_reread(int fd, char *text, size_t size)
{
    ssize_t length = pread(fd, text, size - 1, 0);
    text[SW_MAX(length, 0)] = '\0';
    return length;
}

ssize_t sw_proc_read(pid_t pid, const char *name, char *text, size_t size)
{
    SW_AUTO_FD int fd = sw_proc_open(pid, name);
    text[0] = '\0';
    return fd < 0 ? -1 : sw_proc_reread(fd, text, size);
}

ssize_t sw_proc_read_thread(pid_t pid, pid_t tid, const char *name, char *text, size_t size)
{
    SW_AUTO_FD int fd = sw_proc_open_thread(pid, tid, name);
    text[0] = '\0';
    return fd < 0 ? -1 : sw_proc_reread(fd, text, size);
}

static char *read_to_end(int fd)
{
    if (fd < 0)
        return NULL;
    char *text = NULL;
    size_t length = 0;
    size_t capacity = 0;
    for (ssize_t got = 1; got > 0; length += SW_MAX(got, 0)) {
        if (capacity < length + 8192)
            text = sw_vector_grow(text, &capacity, length + 8192, 1);
        got = read(fd, text + length, capacity - length - 1);
    }
    text[length] = '\0';
    return text;
}

char *sw_proc_read_all(pid_t pid, const char *name)
{
    SW_AUTO_FD int fd = sw_proc_open(pid, name);
    return read_to_end(fd);
}

/* The text after a key, which includes the newline before it; "" if the key is absent. */
static const char *after_key(const char *status, const char *key)
{
    const char *found = strstr(status, key);
    return found ? found + strlen(key) : "";
}

static pid_t last_number(const char *line, pid_t otherwise)
{
    for (char *end; *line && *line != '\n'; line = end) {
        long number = strtol(line, &end, 10);
        if (end == line)
            break;
        otherwise = (pid_t)number;
    }
    return otherwise;
}

bool sw_proc_status(pid_t id, struct sw_proc_status *status)
{
    SW_AUTO_FREE char *text = sw_proc_read_all(id, "status");
    if (!text || !*text)
        return false;
    *status = (struct sw_proc_status){
        .state = *after_key(text, "\nState:\t"),
        .process = last_number(after_key(text, "\nTgid:"), id),
        .parent = last_number(after_key(text, "\nPPid:"), 0),
        .tracer = last_number(after_key(text, "\nTracerPid:"), 0),
        .inner_id = last_number(after_key(text, "\nNSpid:"), id),
        .user = strtoul(after_key(text, "\nUid:"), NULL, 10),
        .threads = last_number(after_key(text, "\nThreads:"), 1),
        .capabilities = strtoull(after_key(text, "\nCapEff:"), NULL, 16),
        .code_size = strtoull(after_key(text, "\nVmExe:"), NULL, 10) +
                     strtoull(after_key(text, "\nVmLib:"), NULL, 10),
        .caught_signals = strtoull(after_key(text, "\nSigCgt:"), NULL, 16),
        .blocked_signals = strtoull(after_key(text, "\nSigBlk:"), NULL, 16),
        .pending_signals = strtoull(after_key(text, "\nSigPnd:"), NULL, 16),
        .shared_signals = strtoull(after_key(text, "\nShdPnd:"), NULL, 16),
        .seccomp = last_number(after_key(text, "\nSeccomp:"), 0) != 0,
    };
    return true;
}

pid_t sw_proc_living_thread(pid_t pid)
{
    sw_pids threads = {0};
    if (!sw_proc_auxiliary(pid, AT_RANDOM))
        sw_proc_threads(pid, &threads);
    SW_VECTOR_EACH (tid, &threads) {
        if (sw_proc_auxiliary(*tid, AT_RANDOM)) {
            pid = *tid;
            break;
        }
    }
    SW_VECTOR_FREE(&threads);
    return pid;
}

void sw_proc_command(pid_t pid, char *text, size_t size)
{
    ssize_t length = sw_proc_read(pid, "cmdline", text, size);
    while (length > 0 && !text[length - 1])
        length--;
    for (ssize_t i = 0; i < length; i++)
        if (!text[i])
            text[i] = ' ';
}

void sw_proc_thread_name(pid_t tid, char *text, size_t size)
{
    sw_proc_read(tid, "comm", text, size);
    text[strcspn(text, "\n")] = '\0';
}

const char *sw_proc_find_field(const char *stat, enum sw_proc_field field)
{
    const char *at = strrchr(stat, ')'); /* ends the second field, which may hold anything */
    for (unsigned passed = 2; at && passed < field; passed++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

uint64_t sw_proc_count(pid_t tid, enum sw_proc_field field)
{
    char text[1024];
    sw_proc_read_thread(tid, tid, "stat", text, sizeof text);
    return strtoull(sw_proc_find_field(text, field), NULL, 10);
}

uint64_t sw_proc_auxiliary(pid_t pid, uint64_t type)
{
    uintptr_t pairs[128];
    ssize_t size = sw_proc_read(pid, "auxv", (char *)pairs, sizeof pairs);
    if (size < 0 && errno == EACCES && pid == getpid()) /* we are not dumpable */
        return getauxval(type);
    for (ssize_t i = 0; i + 1 < size / (ssize_t)sizeof *pairs; i += 2)
        if (pairs[i] == type)
            return pairs[i + 1];
    return 0;
}

bool sw_proc_shares_memory(pid_t child, pid_t parent)
{
    /* A forked child starts with fewer resident pages. kcmp(2) is often denied or not built in. */
    char own[128];
    char parents[128];
    return sw_proc_read(child, "statm", own, sizeof own) > 0 &&
           sw_proc_read(parent, "statm", parents, sizeof parents) > 0 && strcmp(own, parents) == 0;
}

static void list_ids(const char *path, sw_pids *ids)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (last_number(entry->d_name, 0) > 0)
            SW_VECTOR_PUSH(ids, last_number(entry->d_name, 0));
    closedir(folder);
}

void sw_proc_processes(sw_pids *processes)
{
    list_ids("/proc", processes);
}

void sw_proc_threads(pid_t pid, sw_pids *threads)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    list_ids(path, threads);
}

void sw_proc_children(pid_t pid, pid_t tid, sw_pids *children)
{
    SW_AUTO_FD int fd = sw_proc_open_thread(pid, tid, "children");
    SW_AUTO_FREE char *text = read_to_end(fd);
    for (char *rest = text; rest;) {
        pid_t child = (pid_t)strtol(rest, &rest, 10);
        if (child <= 0)
            break;
        SW_VECTOR_PUSH(children, child);
    }
}

void sw_proc_all_children(pid_t pid, sw_pids *children)
{
    sw_pids threads = {0};
    sw_proc_threads(pid, &threads);
    SW_VECTOR_EACH (tid, &threads)
        sw_proc_children(pid, *tid, children);
    SW_VECTOR_FREE(&threads);
}
