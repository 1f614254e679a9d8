#include "capture/naming/jit_files.h"

#include "os/proc.h"
#include "os/untrusted_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_DESCRIPTORS = 4096,
    MOST_FILES = 256,
    EAGER_NS = 2000000000, /* PyPy opens its log when it first traces, which is mostly early */
    SEARCH_INTERVAL_NS = 1000000000,
    PIECE_SIZE = 64 << 10,
};

/* The header's mark, a small version, the word size, and the length of a short name. */
static bool begins_as_log(int fd)
{
    uint8_t head[8];
    return pread(fd, head, sizeof head, 0) == sizeof head && head[0] == 0x1e && head[1] &&
           !head[2] && head[3] <= 1 && head[4] && !head[5] && !head[6] && !head[7];
}

static bool is_followed(const struct sw_jit_files *files, const struct stat *status)
{
    SW_VECTOR_EACH (file, &files->all)
        if (file->device == status->st_dev && file->inode == status->st_ino)
            return true;
    return false;
}

/* It is pinned before it is opened, since the number may by now be a pipe's or a device's. The
 * link's own mode tells whether the process writes to it. */
static void consider(struct sw_jit_files *files, struct sw_profile *profile, pid_t pid, int folder,
                     const char *name)
{
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !(status.st_mode & S_IWUSR))
        return;
    SW_AUTO_FD int pinned = openat(folder, name, O_PATH | O_CLOEXEC);
    if (pinned < 0 || fstat(pinned, &status) < 0 || !status.st_size || is_followed(files, &status))
        return;
    int fd = sw_untrusted_open_pinned(pinned);
    if (fd < 0 || !begins_as_log(fd)) {
        sw_auto_close(&fd);
        return;
    }
    SW_VECTOR_PUSH(&files->all, (struct sw_jit_file){fd, status.st_dev, status.st_ino,
                                                     .log = profile->jit_logs.count});
    sw_profile_add_jit_log(profile, (struct sw_jit_log){.pid = pid});
}

static void search(struct sw_jit_files *files, struct sw_profile *profile, pid_t pid)
{
    int fd = sw_proc_open(pid, "fd");
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        sw_auto_close(&fd);
        return;
    }
    const struct dirent *entry;
    for (int i = 0; i < MOST_DESCRIPTORS && (entry = readdir(folder)); i++)
        if (entry->d_name[0] != '.' && files->all.count < MOST_FILES)
            consider(files, profile, pid, fd, entry->d_name);
    closedir(folder);
}

static void read_on(struct sw_jit_file *file, struct sw_profile *profile, uint64_t now_ns)
{
    struct sw_jit_log *log = &profile->jit_logs.items[file->log];
    uint8_t piece[PIECE_SIZE];
    ssize_t size;
    while (!log->is_cut &&
           (size = pread(file->fd, piece, sizeof piece, (off_t)log->bytes.count)) > 0)
        sw_profile_extend_jit_log(profile, log, file->read_ns, piece, size);
    file->read_ns = now_ns;
}

void sw_jit_files_read(struct sw_jit_files *files, struct sw_profile *profile, uint64_t now_ns)
{
    if (now_ns >= files->search_ns) {
        SW_VECTOR_EACH (process, &profile->processes)
            if (sw_process_is_pypy(profile, process))
                search(files, profile, process->pid);
        files->search_ns = now_ns < EAGER_NS ? 0 : now_ns + SEARCH_INTERVAL_NS;
    }
    SW_VECTOR_EACH (file, &files->all)
        read_on(file, profile, now_ns);
}

void sw_jit_files_free(struct sw_jit_files *files)
{
    SW_VECTOR_EACH (file, &files->all)
        close(file->fd);
    SW_VECTOR_FREE(&files->all);
}
