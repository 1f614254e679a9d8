/* Preloaded into stackweave, lets the target move on before each read of its memory, as it would
 * on a machine with processors to spare. */
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t process_vm_readv(pid_t pid, const struct iovec *local, unsigned long local_count,
                         const struct iovec *remote, unsigned long remote_count,
                         unsigned long flags)
{
    usleep(1);
    return syscall(SYS_process_vm_readv, pid, local, local_count, remote, remote_count, flags);
}
