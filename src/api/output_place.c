#include "api/output_place.h"

#include "api/draft.h"
#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    LINK_LIMIT = 40,
};

static bool is_ours(const struct stat *status)
{
    return status->st_uid == geteuid() || status->st_uid == sw_owner_behind_sudo().user;
}

int sw_output_place_descriptor(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    for (size_t i = 0; i < SW_COUNT(folders); i++) {
        if (strncmp(path, folders[i], strlen(folders[i])) != 0)
            continue;
        char *end;
        unsigned long fd = strtoul(path + strlen(folders[i]), &end, 10);
        return !*end && end[-1] != '/' && fd <= INT_MAX ? (int)fd : -1;
    }
    return -1;
}

/* Opening it again by name would lose its position, and write over the command's own output. */
static bool share_descriptor(struct sw_output_place *place, int fd)
{
    place->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    errno = EBADF;
    return place->fd >= 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

/* `old` is the file that is there now, or NULL. */
static bool take_file(struct sw_output_place *place, const char *path, const struct stat *old)
{
    place->path = sw_copy_text(path);
    if (old && is_ours(old)) {
        place->permissions = old->st_mode & ACCESSPERMS;
        place->owner = (struct sw_owner){old->st_uid, old->st_gid};
    }
    SW_AUTO_FREE char *folder = sw_path_beside(path, ".");
    return (!old || eaccess(path, W_OK) == 0) && eaccess(folder, W_OK | X_OK) == 0;
}

static bool take_stream(struct sw_output_place *place, const char *path, int flags)
{
    place->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | flags);
    return place->fd >= 0;
}

/* Only the kernel can make a file there, or follow its links to pipes and sockets. */
static bool is_in_proc(int pinned)
{
    struct statfs system;
    return fstatfs(pinned, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* Leaves in `next` where a link leads. It is pinned, so what is followed is what was looked at. */
static bool take_step(struct sw_output_place *place, const char *path, char **next)
{
    int named = sw_output_place_descriptor(path);
    if (named >= 0)
        return share_descriptor(place, named);
    SW_AUTO_FD int pinned = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (pinned < 0 || fstat(pinned, &status) < 0)
        return errno == ENOENT && take_file(place, path, NULL);
    if (S_ISREG(status.st_mode))
        return take_file(place, path, &status);
    if (sw_owner_distrusts(&status) && !is_in_proc(pinned)) {
        errno = ENOTUNIQ;
        return false;
    }
    if (!S_ISLNK(status.st_mode))
        return take_stream(place, path, O_NOFOLLOW);
    char target[PATH_MAX] = "";
    if (readlinkat(pinned, "", target, sizeof target - 1) < 0)
        return false;
    if (target[0] != '/' && is_in_proc(pinned))
        return take_stream(place, path, 0);
    *next = target[0] == '/' ? sw_copy_text(target) : sw_path_beside(path, target);
    return true;
}

bool sw_output_place_find(struct sw_output_place *place, const char *name, bool heeds_sudo)
{
    *place = (struct sw_output_place){
        .fd = -1,
        .permissions = SW_PRIVATE_MODE,
        .owner = heeds_sudo ? sw_owner_behind_sudo() : SW_SAME_OWNER,
    };
    SW_AUTO_FREE char *next = sw_copy_text(name);
    for (int links = 0; links <= LINK_LIMIT; links++) {
        SW_AUTO_FREE char *path = next;
        next = NULL;
        bool is_good = take_step(place, path, &next);
        if (!next)
            return is_good;
    }
    errno = ELOOP;
    return false;
}

void sw_output_place_free(struct sw_output_place *place)
{
    sw_auto_close(&place->fd);
    free(place->path);
    *place = (struct sw_output_place){.fd = -1};
}

void sw_output_place_stamp(const struct sw_output_place *place, int fd, mode_t permissions)
{
    fchmod(fd, permissions);
    (void)!fchown(fd, place->owner.user, place->owner.group);
}
