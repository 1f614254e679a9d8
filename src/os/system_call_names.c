#include "os/system_calls.h"

#include "base/alloc.h"

#include <sys/syscall.h>

#define CALL(name) [SYS_##name] = #name

/* clang-format off */
static const char *const names[] = {
    CALL(accept4), CALL(brk), CALL(chdir), CALL(clock_nanosleep), CALL(clone), CALL(close),
    CALL(connect), CALL(copy_file_range), CALL(epoll_pwait), CALL(execve), CALL(execveat),
    CALL(exit), CALL(exit_group), CALL(faccessat), CALL(fallocate), CALL(fcntl), CALL(fdatasync),
    CALL(flock), CALL(fstat), CALL(fstatfs), CALL(fsync), CALL(ftruncate), CALL(futex),
    CALL(getdents64), CALL(getrandom), CALL(getxattr), CALL(io_getevents), CALL(io_submit),
    CALL(ioctl), CALL(kill), CALL(linkat), CALL(lseek), CALL(madvise), CALL(mkdirat), CALL(mlock),
    CALL(mmap), CALL(mount), CALL(mprotect), CALL(mq_timedreceive), CALL(mq_timedsend),
    CALL(mremap), CALL(msgrcv), CALL(msgsnd), CALL(msync), CALL(munmap), CALL(nanosleep),
    CALL(openat), CALL(ppoll), CALL(pread64), CALL(preadv), CALL(preadv2), CALL(pselect6),
    CALL(pwrite64), CALL(pwritev), CALL(pwritev2), CALL(read), CALL(readlinkat), CALL(readv),
    CALL(recvfrom), CALL(recvmmsg), CALL(recvmsg), CALL(renameat), CALL(renameat2),
    CALL(restart_syscall), CALL(rt_sigsuspend), CALL(rt_sigtimedwait), CALL(sched_yield),
    CALL(sendfile), CALL(sendmmsg), CALL(sendmsg), CALL(sendto), CALL(splice), CALL(statfs),
    CALL(statx), CALL(sync), CALL(sync_file_range), CALL(syncfs), CALL(tee), CALL(tgkill),
    CALL(truncate), CALL(umount2), CALL(unlinkat), CALL(vmsplice), CALL(wait4), CALL(waitid),
    CALL(write), CALL(writev),
#ifdef SYS_open
    CALL(access), CALL(chmod), CALL(chown), CALL(epoll_wait), CALL(fork), CALL(getdents),
    CALL(link), CALL(lstat), CALL(mkdir), CALL(open), CALL(pause), CALL(poll), CALL(readlink),
    CALL(rename), CALL(rmdir), CALL(select), CALL(stat), CALL(unlink), CALL(vfork),
#endif
#ifdef SYS_accept
    CALL(accept), CALL(newfstatat), CALL(semop), CALL(semtimedop),
#else
    [SYS_semtimedop_time64] = "semtimedop",
#endif
    /* Older headers lack these, which have one number on every architecture. */
    [426] = "io_uring_enter", [435] = "clone3", [437] = "openat2", [439] = "faccessat2",
    [441] = "epoll_pwait2", [449] = "futex_waitv", [455] = "futex_wait",
};
/* clang-format on */

const char *sw_system_call_name(long number)
{
    return number >= 0 && (size_t)number < SW_COUNT(names) ? names[number] : NULL;
}
