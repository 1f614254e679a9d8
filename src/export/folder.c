#include "export/folder.h"

#include "base/alloc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool sw_folder_hand_over(int fd, struct sw_owner owner)
{
    return fchownat(fd, "", owner.user, owner.group, AT_EMPTY_PATH) == 0;
}

static bool make_one(const char *path, struct sw_owner owner)
{
    if (access(path, F_OK) == 0)
        return true;
    if (mkdir(path, 0700) < 0)
        return errno == EEXIST;
    SW_AUTO_FD int fd = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    sw_folder_hand_over(fd, owner);
    return true;
}

bool sw_folder_make(const char *path, struct sw_owner owner)
{
    SW_AUTO_FREE char *start = sw_copy_text(path);
    for (char *slash = start; *start && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (!make_one(start, owner))
            return false;
    }
    return make_one(path, owner);
}

bool sw_folder_each(int fd, void (*visit)(void *context, const char *name), void *context)
{
    int own = openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = own < 0 ? NULL : fdopendir(own);
    if (!listing) {
        sw_auto_close(&own);
        return false;
    }
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (entry->d_name[0] != '.')
            visit(context, entry->d_name);
    closedir(listing);
    return true;
}
