#include "os/descriptors.h"

#include "base/alloc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From Linux 5.9, which older headers do not know. */
enum {
    CLOSE_RANGE_CALL = 436,
    UNSHARE_FIRST = 2,
};

enum {
    FEWEST_FREE = 64,
};

bool sw_descriptors_make_room(bool may_raise_limit, struct sw_error *error)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return true;
    if (may_raise_limit &&
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        limit.rlim_cur = limit.rlim_max;
    int unused = 0;
    for (rlim_t fd = 0; fd < limit.rlim_cur && unused < FEWEST_FREE; fd++)
        unused += fcntl((int)fd, F_GETFD) < 0;
    return unused == FEWEST_FREE ||
           sw_fail_with(error, EMFILE,
                        "only %d more files may be open, and %d are needed; raise `ulimit -n`",
                        unused, FEWEST_FREE);
}

/* Containers often forbid unshare and allow close_range. */
bool sw_descriptors_separate(void)
{
    return syscall(CLOSE_RANGE_CALL, UINT_MAX, UINT_MAX, UNSHARE_FIRST) == 0 ||
           unshare(CLONE_FILES) == 0;
}

static void close_between(int first, int last)
{
    if (first > last || syscall(CLOSE_RANGE_CALL, first, last, 0) == 0)
        return;
    DIR *folder = opendir("/proc/thread-self/fd");
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        long fd = strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && fd >= first && fd <= last && fd != dirfd(folder))
            close((int)fd);
    }
    closedir(folder);
}

void sw_descriptors_keep_only(int one, int other)
{
    int low = SW_MIN(one, other), high = SW_MAX(one, other);
    close_between(0, low - 1);
    close_between(low + 1, high - 1);
    close_between(high + 1, INT_MAX);
    /* What a library prints on this thread must not land in a file of ours. */
    int filler;
    do
        filler = open("/", O_PATH | O_CLOEXEC);
    while (filler >= 0 && filler < STDERR_FILENO);
}
