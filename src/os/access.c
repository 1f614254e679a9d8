#include "os/access.h"

#include "os/proc.h"
#include "os/tracer.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/uio.h>
#include <unistd.h>

static int yama_scope(void)
{
    char text[8] = "";
    SW_AUTO_FD int fd = open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        sw_proc_reread(fd, text, sizeof text);
    return (int)strtol(text, NULL, 10);
}

bool sw_access_is_privileged(void)
{
    struct sw_proc_status own;
    return sw_proc_status(getpid(), &own) && own.capabilities >> CAP_SYS_PTRACE & 1;
}

static bool explain_denial(pid_t pid, const struct sw_proc_status *target, struct sw_error *error)
{
    struct sw_proc_status own = {0};
    sw_proc_status(getpid(), &own);
    bool capable = sw_access_is_privileged();
    int scope = yama_scope();
    const char *from_inside = "have the program record itself, with `import stackweave`";
    if (scope >= 3)
        return sw_fail(error,
                       "not permitted to read process %d: Yama forbids it to everyone until the "
                       "next boot (kernel.yama.ptrace_scope is 3); %s",
                       pid, from_inside);
    if (!capable && geteuid() == 0)
        return sw_fail(error,
                       "not permitted to read process %d: we are root but lack CAP_SYS_PTRACE, as "
                       "in a container; add it (docker run --cap-add SYS_PTRACE, or "
                       "securityContext.capabilities in Kubernetes), or run on the host",
                       pid);
    if (!capable && target->user != geteuid())
        return sw_fail(error,
                       "not permitted to read process %d: it belongs to another user; "
                       "try sudo",
                       pid);
    if (!capable && scope > 0)
        return sw_fail(error,
                       "not permitted to read process %d: Yama restricts ptrace "
                       "(kernel.yama.ptrace_scope is %d); try sudo, or %s",
                       pid, scope, scope == 1 ? "let stackweave launch the program" : from_inside);
    if (own.seccomp)
        return sw_fail(error,
                       "not permitted to read process %d: a seccomp filter may forbid ptrace, as "
                       "in a container; add CAP_SYS_PTRACE to it, or run on the host",
                       pid);
    if (!capable)
        return sw_fail(error,
                       "not permitted to read process %d: it has privileges that we lack, "
                       "or is marked as not dumpable; try sudo",
                       pid);
    return sw_fail(error,
                   "not permitted to read process %d: it is a kernel thread, or SELinux or "
                   "AppArmor forbids it; see the audit log",
                   pid);
}

static bool find_process(pid_t pid, struct sw_proc_status *status, struct sw_error *error)
{
    if (!sw_proc_status(pid, status))
        return sw_fail(error, "no such process: %d; find the right id with `pgrep -a python`", pid);
    if (status->process != pid)
        return sw_fail(error, "%d is a thread of process %d; use -p %d", pid, status->process,
                       status->process);
    if (sw_proc_has_ended(status))
        return sw_fail(error, "process %d has already ended", pid);
    return true;
}

bool sw_access_can_read(pid_t pid, struct sw_error *error)
{
    struct sw_proc_status status;
    if (!find_process(pid, &status, error))
        return false;
    /* Address 0 gives EFAULT once the permission check has passed. */
    char byte;
    struct iovec local = {&byte, 1};
    struct iovec remote = {NULL, 1};
    if (process_vm_readv(sw_proc_living_thread(pid), &local, 1, &remote, 1, 0) >= 0 ||
        errno == EFAULT)
        return true;
    /* It has no memory, and is not one of the kernel's own, which descend from process 2. */
    if (errno == ESRCH && pid != 2 && status.parent != 2)
        return sw_fail(error, "process %d is ending", pid);
    return explain_denial(pid, &status, error);
}

bool sw_access_can_stop(pid_t pid, struct sw_error *error)
{
    /* Another recorder holds the process only for moments, so one refusal proves nothing. */
    struct sw_proc_status status = {0};
    for (int attempt = 0; attempt < 5; attempt++) {
        if (sw_tracer_permitted(sw_proc_living_thread(pid)))
            return true;
        if (!find_process(pid, &status, error))
            return false;
        usleep(300);
    }
    if (!status.tracer)
        return explain_denial(pid, &status, error);
    char name[32];
    sw_proc_thread_name(status.tracer, name, sizeof name);
    return sw_fail(error,
                   "process %d is already traced by %s (%d); detach that, or use --nonblocking, "
                   "which needs no tracing but gives no C frames",
                   pid, name, status.tracer);
}
