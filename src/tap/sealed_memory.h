/* Memory that the recorder shares with the programs that it launches.
 *
 * Its size is sealed, so that nobody can make the others fault by shortening it. It holds other
 * processes' data, and so stays out of core files. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SW_SIZE_SEALS = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL,
};

static inline void *sw_sealed_memory_map(int fd, size_t size)
{
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (start == MAP_FAILED)
        return NULL;
    madvise(start, size, MADV_DONTDUMP);
    return start;
}

/* Zeroed, with `*fd` for others to open it by. Returns NULL and sets errno on failure. */
static inline void *sw_sealed_memory_create(const char *name, size_t size, int *fd)
{
    *fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*fd < 0)
        return NULL;
    bool is_sized = ftruncate(*fd, (off_t)size) == 0 && fcntl(*fd, F_ADD_SEALS, SW_SIZE_SEALS) == 0;
    void *start = is_sized ? sw_sealed_memory_map(*fd, size) : NULL;
    if (!start) {
        int failure = errno;
        close(*fd);
        *fd = -1;
        errno = failure;
    }
    return start;
}

/* The path names a descriptor of a process that may have ended, and whose id another now has.
 * Returns NULL for anything but sealed memory of this size. */
static inline void *sw_sealed_memory_open(const char *path, size_t size)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size != (off_t)size)
        return NULL;
    /* Directly, since a preloaded library stands in for open, and musl has no fcntl64. */
    int fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return NULL;
    long seals = syscall(SYS_fcntl, fd, F_GET_SEALS);
    /* Under vm.memfd_noexec the kernel adds a seal of its own. */
    bool is_sealed = seals >= 0 && (seals & SW_SIZE_SEALS) == SW_SIZE_SEALS;
    void *start = is_sealed ? sw_sealed_memory_map(fd, size) : NULL;
    close(fd);
    return start;
}
