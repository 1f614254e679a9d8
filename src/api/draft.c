#include "api/draft.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *sw_path_beside(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    return sw_format_text("%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name);
}

const char *sw_temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static char *path_of_descriptor(int fd)
{
    return sw_format_text("/proc/thread-self/fd/%d", fd);
}

int sw_unnamed_create(const char *path)
{
    SW_AUTO_FREE char *folder = sw_path_beside(path, ".");
    int fd = open(folder, O_RDWR | O_TMPFILE | O_CLOEXEC, S_IRUSR | S_IWUSR);
    SW_AUTO_FREE char *handle = path_of_descriptor(fd);
    if (fd < 0 || access(handle, F_OK) == 0)
        return fd;
    close(fd);
    return -1;
}

bool sw_unnamed_link(int fd, const char *path)
{
    SW_AUTO_FREE char *handle = path_of_descriptor(fd);
    return linkat(AT_FDCWD, handle, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

static bool create_named(struct sw_draft *draft, const char *name)
{
    draft->fd = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return draft->fd >= 0;
}

static bool take_temporary_name(struct sw_draft *draft)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &draft->earlier_mask);
    draft->holds_signals = true;
    for (unsigned attempt = 0;; attempt++) {
        SW_AUTO_FREE char *base = sw_format_text(".stackweave-%d-%u", getpid(), attempt);
        SW_AUTO_FREE char *name = sw_path_beside(draft->path, base);
        if (draft->fd < 0 ? create_named(draft, name) : sw_unnamed_link(draft->fd, name)) {
            draft->temporary = sw_copy_text(name);
            return true;
        }
        if (errno != EEXIST)
            return false;
    }
}

bool sw_draft_open(struct sw_draft *draft, const char *path)
{
    *draft = (struct sw_draft){.path = path, .fd = sw_unnamed_create(path)};
    return draft->fd >= 0 || take_temporary_name(draft);
}

/* A network file system may tell of a full disk only on closing. */
static bool seal(struct sw_draft *draft)
{
    if (!draft->path)
        return true;
    if (!draft->temporary && !take_temporary_name(draft))
        return false;
    int fd = draft->fd;
    draft->fd = -1;
    return close(fd) == 0;
}

static bool move_in(struct sw_draft *draft)
{
    if (draft->path && rename(draft->temporary, draft->path) != 0)
        return false;
    free(draft->temporary);
    draft->temporary = NULL;
    return true;
}

static bool exchange(const struct sw_draft *draft)
{
    return renameat2(AT_FDCWD, draft->temporary, AT_FDCWD, draft->path, RENAME_EXCHANGE) == 0;
}

bool sw_draft_publish(struct sw_draft *draft, struct sw_draft *side)
{
    if (!seal(draft) || !seal(side))
        return false;
    /* An old side file waits under the temporary name, so that it can be put back. */
    bool exchanged = side->path && exchange(side);
    if (!exchanged && !move_in(side))
        return false;
    if (move_in(draft))
        return true;
    int failure = errno;
    if (exchanged)
        exchange(side);
    else if (side->path)
        unlink(side->path);
    errno = failure;
    return false;
}

void sw_draft_close(struct sw_draft *draft)
{
    if (draft->path && draft->fd >= 0)
        close(draft->fd);
    if (draft->temporary)
        unlink(draft->temporary);
    free(draft->temporary);
    if (draft->holds_signals)
        pthread_sigmask(SIG_SETMASK, &draft->earlier_mask, NULL);
    *draft = (struct sw_draft){0};
}
