#include "os/owner.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct sw_owner sw_owner_of_ours(void)
{
    return (struct sw_owner){geteuid(), getegid()};
}

/* The folder is its user's even where the files in it are root's, as after setuid. */
bool sw_owner_of_process(pid_t pid, struct sw_owner *owner)
{
    char path[32];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d", pid);
    if (stat(path, &status) < 0)
        return false;
    *owner = (struct sw_owner){status.st_uid, status.st_gid};
    return true;
}

static unsigned long sudo_id(const char *variable)
{
    const char *text = geteuid() == 0 ? getenv(variable) : NULL;
    char *end = NULL;
    unsigned long id = text && *text ? strtoul(text, &end, 10) : 0;
    return end && !*end ? id : (unsigned long)-1;
}

struct sw_owner sw_owner_behind_sudo(void)
{
    return (struct sw_owner){sudo_id("SUDO_UID"), sudo_id("SUDO_GID")};
}

bool sw_owner_distrusts(const struct stat *status)
{
    return geteuid() == 0 && status->st_uid != 0 &&
           (S_ISLNK(status->st_mode) || S_ISFIFO(status->st_mode));
}
