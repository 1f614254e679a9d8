#include "os/system_calls.h"

#include "base/alloc.h"

#include <sys/syscall.h>

#define CALL(name) [SYS_##name] = #name

/* clang-format off */
static const char *const names[] = {
    CALL(accept), CALL(accept4), CALL(access), CALL(brk), CALL(chdir), CALL(chmod), CALL(chown),
    CALL(clock_nanosleep), CALL(clone), CALL(close), CALL(connect), CALL(copy_file_range),
    CALL(epoll_pwait), CALL(epoll_wait), CALL(execve), CALL(execveat), CALL(exit),
    CALL(exit_group), CALL(faccessat), CALL(fallocate), CALL(fcntl), CALL(fdatasync), CALL(flock),
    CALL(fork), CALL(fstat), CALL(fstatfs), CALL(fsync), CALL(ftruncate), CALL(futex),
    CALL(getdents), CALL(getdents64), CALL(getrandom), CALL(getxattr), CALL(io_getevents),
    CALL(io_submit), CALL(ioctl), CALL(kill), CALL(link), CALL(linkat), CALL(lseek), CALL(lstat),
    CALL(madvise), CALL(mkdir), CALL(mkdirat), CALL(mlock), CALL(mmap), CALL(mount),
    CALL(mprotect), CALL(mq_timedreceive), CALL(mq_timedsend), CALL(mremap), CALL(msgrcv),
    CALL(msgsnd), CALL(msync), CALL(munmap), CALL(nanosleep), CALL(newfstatat), CALL(open),
    CALL(openat), CALL(pause), CALL(poll), CALL(ppoll), CALL(pread64), CALL(preadv), CALL(preadv2),
    CALL(pselect6), CALL(pwrite64), CALL(pwritev), CALL(pwritev2), CALL(read), CALL(readlink),
    CALL(readlinkat), CALL(readv), CALL(recvfrom), CALL(recvmmsg), CALL(recvmsg), CALL(rename),
    CALL(renameat), CALL(renameat2), CALL(restart_syscall), CALL(rmdir), CALL(rt_sigsuspend),
    CALL(rt_sigtimedwait), CALL(sched_yield), CALL(select), CALL(semop), CALL(semtimedop),
    CALL(sendfile), CALL(sendmmsg), CALL(sendmsg), CALL(sendto), CALL(splice), CALL(stat),
    CALL(statfs), CALL(statx), CALL(sync), CALL(sync_file_range), CALL(syncfs), CALL(tee),
    CALL(tgkill), CALL(truncate), CALL(umount2), CALL(unlink), CALL(unlinkat), CALL(vfork),
    CALL(vmsplice), CALL(wait4), CALL(waitid), CALL(write), CALL(writev),
    /* Older headers lack these, which have one number on every architecture. */
    [426] = "io_uring_enter", [435] = "clone3", [437] = "openat2", [439] = "faccessat2",
    [441] = "epoll_pwait2", [449] = "futex_waitv", [455] = "futex_wait",
};
/* clang-format on */

const char *sw_system_call_name(long number)
{
    return number >= 0 && (size_t)number < SW_COUNT(names) ? names[number] : NULL;
}
