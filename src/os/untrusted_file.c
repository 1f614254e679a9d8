#include "os/untrusted_file.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Their files pass for regular ones, but to read may drain a log, and to map may reach a device. */
static const uint32_t kernel_file_systems[] = {
    PROC_SUPER_MAGIC,    SYSFS_MAGIC,      DEBUGFS_MAGIC,  TRACEFS_MAGIC,
    CGROUP_SUPER_MAGIC,  SECURITYFS_MAGIC, EFIVARFS_MAGIC, SELINUX_MAGIC,
    CGROUP2_SUPER_MAGIC, BPF_FS_MAGIC,     PSTOREFS_MAGIC, NSFS_MAGIC,
};

static bool holds_stored_bytes(int pinned)
{
    struct stat status;
    struct statfs system;
    if (fstat(pinned, &status) < 0 || !S_ISREG(status.st_mode) || fstatfs(pinned, &system) < 0)
        return false;
    for (size_t i = 0; i < SW_COUNT(kernel_file_systems); i++)
        if ((uint32_t)system.f_type == kernel_file_systems[i])
            return false;
    return true;
}

int sw_untrusted_pin(int root_fd, const char *path, int flags)
{
    flags |= O_PATH | O_CLOEXEC;
    if (root_fd < 0)
        return open(path, flags);
    struct open_how how = {.flags = flags, .resolve = RESOLVE_IN_ROOT};
    int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof how);
    if (fd < 0 && (errno == ENOSYS || errno == EPERM))
        return openat(root_fd, path + strspn(path, "/"), flags);
    return fd;
}

int sw_untrusted_open_pinned(int pinned)
{
    if (!holds_stored_bytes(pinned)) {
        errno = EINVAL;
        return -1;
    }
    char link[48];
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", pinned);
    return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a lease must not make us wait */
}

int sw_untrusted_open(int root_fd, const char *path)
{
    SW_AUTO_FD int pinned = sw_untrusted_pin(root_fd, path, 0);
    return pinned < 0 ? -1 : sw_untrusted_open_pinned(pinned);
}

/* The C library's would change every thread. */
static void set_thread_groups(int count, const gid_t *groups)
{
#ifdef SYS_setgroups32
    syscall(SYS_setgroups32, count, groups);
#else
    syscall(SYS_setgroups, count, groups);
#endif
}

/* These ids belong to the calling thread alone. */
int sw_untrusted_open_as(struct sw_owner owner, int root_fd, const char *path)
{
    if (owner.user == geteuid())
        return sw_untrusted_open(root_fd, path);
    int count = SW_MAX(getgroups(0, NULL), 0);
    SW_AUTO_FREE gid_t *groups = sw_alloc(count, sizeof *groups);
    count = getgroups(count, groups);
    if (count < 0)
        return -1;
    set_thread_groups(0, NULL);
    gid_t group = setfsgid(owner.group);
    uid_t user = setfsuid(owner.user);
    int fd = sw_untrusted_open(root_fd, path), failure = errno;
    setfsuid(user);
    setfsgid(group);
    set_thread_groups(count, groups);
    errno = failure;
    return fd;
}

int sw_untrusted_open_anywhere(int root_fd, const char *path)
{
    int fd = sw_untrusted_open(root_fd, path);
    return fd < 0 && root_fd >= 0 ? sw_untrusted_open(-1, path) : fd;
}
